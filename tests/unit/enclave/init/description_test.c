// SPDX-License-Identifier: GPL-2.0
/* The parser of the launch description, on good input and on random damage to it. */
#include "check.h"
#include "enclave/init/description.c"
#include "support/description.h"

static char good[1024] __attribute__((aligned(8)));
static size_t good_size;

static void add(__u32 tag, const void *bytes, __u32 size)
{
	memcpy(good + good_size, &(struct launch_record){ tag, size }, 8);
	memcpy(good + good_size + 8, bytes, size);
	good_size += 8 + (size + 7) / 8 * 8;
}

#define ADD_TEXT(tag, text) add(tag, text, sizeof(text))

static void check_tunnel(const struct description *description)
{
	size_t left = 0;

	CHECK(description->has_tunnel ||
	      !(description->peer_count + description->untunnelled.count));
	for (size_t i = 0; i < description->peer_count; i++)
		left += description->peers[i].allowed.count;
	for_each_allowed(network, description) {
		CHECK(network->prefix <= (network->version == 4 ? 32 : 128));
		left--;
	}
	CHECK_EQ(left, 0);
}

/* The sanitiser stops any of these that runs past the input. */
static void check_promises(const struct description *description)
{
	CHECK(!description->disks[0].at);
	CHECK(description->arguments.count ?
		      !description->arguments.items[description->arguments.count] :
		      description->uses_entry_point);
	for (size_t i = 0; i < description->arguments.count; i++)
		CHECK(strlen(description->arguments.items[i]) < good_size);
	for (size_t i = 0; i < description->variables.count; i++)
		CHECK(strchr(description->variables.items[i], '='));
	for (unsigned int i = 0; i < description->disk_count; i++) {
		const struct disk_description *disk = &description->disks[i];

		CHECK(strlen(disk->name) < good_size && disk->mode <= LAUNCH_DISK_EPHEMERAL);
		CHECK(!i || (*disk->at == '/' && strlen(disk->at) < good_size));
		CHECK(!disk->verity.hash_size ||
		      (disk->verity.hash_size <= 64 && disk->mode != LAUNCH_DISK_WRITABLE));
		CHECK(strlen(disk->pin.cipher) < sizeof(disk->pin.cipher) && (i || !disk->raw));
		if (disk->has_key)
			memset(disk->key.bytes, 0, disk->key.size);
	}
	for (int fd = 0; fd < 3; fd++)
		CHECK(description->streams.of_descriptor[fd] <= LAUNCH_STREAM_NULL);
	for (unsigned int i = 0; i < description->addresses.count; i++)
		CHECK(description->addresses.items[i].prefix <= 128);
	CHECK(description->linger_seconds <= LINGER_MAX_SECONDS);
	check_tunnel(description);
}

static void test_damage(void)
{
	unsigned int accepted = 0, refused = 0;
	struct description description;

	srandom(1);
	for (int round = 0; round < 100000; round++) {
		size_t size = round % 4 ? good_size : 1 + random() % good_size;
		char *bytes = memcpy(malloc(size), good, size);

		for (int changes = random() % 3; changes >= 0; changes--)
			bytes[random() % size] = random() % 2 ? random() : random() % 20;
		if (description_parse(&description, bytes, size)) {
			refused++;
		} else {
			check_promises(&description);
			accepted++;
		}
		release(&description);
		free(bytes);
	}
	CHECK(accepted > 1000 && refused > 1000);
}

static void test_too_many(__u32 tag, const void *value, size_t size, unsigned int most)
{
	static char bytes[(LAUNCH_MAX_DISKS + 1) * 32] __attribute__((aligned(8)));
	struct description description;
	size_t stride = 8 + (size + 7) / 8 * 8;

	for (unsigned int i = 0; i <= most; i++) {
		memcpy(bytes + i * stride, &(struct launch_record){ tag, size }, 8);
		memcpy(bytes + i * stride + 8, value, size);
	}
	CHECK_EQ(description_parse(&description, bytes, (most + 1) * stride), -EINVAL);
	CHECK_EQ(description.disk_count + description.addresses.count, most);
	release(&description);
}

/* Whether the good description is still taken with this record after it. */
static bool takes_bytes(__u32 tag, const void *bytes, size_t size)
{
	size_t before = good_size;
	struct description description;
	char *copy;
	int error;

	add(tag, bytes, size);
	copy = memcpy(malloc(good_size), good, good_size);
	error = description_parse(&description, copy, good_size);
	release(&description);
	free(copy);
	good_size = before;
	return !error;
}

static bool takes(__u32 tag, const char *text)
{
	return takes_bytes(tag, text, strlen(text) + 1);
}

static void test_what_the_host_supplies(void)
{
	for (__u8 first = 126; first <= 128; first++) {
		struct launch_route route = { .destination = { 4, 24, { first, 0, 1, 0 } } };

		CHECK_EQ(takes_bytes(LAUNCH_ROUTE, &route, sizeof(route)), first != 127);
		CHECK_EQ(takes_bytes(LAUNCH_ADDRESS, &route.destination, sizeof(route.destination)),
			 first != 127);
	}
	CHECK(takes(LAUNCH_SUPPLIED_VARIABLE, "ZONE=a=b"));
	CHECK(!takes(LAUNCH_SUPPLIED_VARIABLE, "ZON=a") &&
	      !takes(LAUNCH_SUPPLIED_VARIABLE, "ZONE"));
	CHECK(!takes(LAUNCH_SUPPLIED_VARIABLE, "ZONES=a") &&
	      !takes(LAUNCH_SUPPLIED_VARIABLE, "A=c"));
	CHECK(takes(LAUNCH_SEARCH_DOMAINS, "a.test b.test"));
	CHECK(!takes(LAUNCH_SEARCH_DOMAINS, "a.test\noptions trust-ad"));
}

int main(void)
{
	struct launch_address address = { 4, 24, { 192, 0, 2, 2 } };
	__u32 disk = LAUNCH_DISK_READ_ONLY;
	char *copy;
	struct launch_disk_pin pin = { "aes-xts-plain64", "none", 16 << 20, 4096 };
	struct launch_verity verity = { .hash_size = 32 };
	struct description description;

	ADD_TEXT(LAUNCH_ARGUMENT, "echo");
	ADD_TEXT(LAUNCH_ARGUMENT, "");
	ADD_TEXT(LAUNCH_ARGUMENT, "two words");
	ADD_TEXT(LAUNCH_VARIABLE, "A=b");
	add(LAUNCH_STREAMS, &(struct launch_streams){ { 0, 1, 1 } }, 3);
	add(LAUNCH_ADDRESS, &address, sizeof(address));
	add(LAUNCH_LINGER, &(__u32){ 60 }, sizeof(__u32));
	add(LAUNCH_DISK, &disk, sizeof(disk));
	ADD_TEXT(LAUNCH_DISK_NAME, "root.img");
	add(LAUNCH_DISK, &disk, sizeof(disk));
	ADD_TEXT(LAUNCH_DISK_NAME, "data.img");
	ADD_TEXT(LAUNCH_DISK_AT, "/data");
	add(LAUNCH_DISK_KEY, "k\0y", 3);
	add(LAUNCH_DISK_VERITY, &verity, sizeof(verity));
	add(LAUNCH_DISK_PIN, &pin, sizeof(pin));
	add(LAUNCH_DISK_RAW, "", 0);
	add(LAUNCH_TUNNEL, &(struct launch_tunnel){ .private_key = "secret", .port = 51820 },
	    sizeof(struct launch_tunnel));
	add(LAUNCH_TUNNEL_PEER, &(struct launch_peer){ .port = 1 }, sizeof(struct launch_peer));
	add(LAUNCH_TUNNEL_ALLOWED, &address, sizeof(address));
	add(LAUNCH_UNTUNNELLED, &(struct launch_port){ 80, 6 }, sizeof(struct launch_port));
	add(SIGNED_OWNER, &(struct signed_owner){ .port = 7 }, sizeof(struct signed_owner));
	ADD_TEXT(SIGNED_HOST_VARIABLE, "ZONE");
	ADD_TEXT(SIGNED_SECRET_FILE, "file");
	ADD_TEXT(SIGNED_SECRET_VARIABLE, "NAME");

	copy = memcpy(malloc(good_size), good, good_size);
	CHECK_EQ(description_parse(&description, copy, good_size), 0);
	CHECK(description.owner.port == 7 && description.secret_files.count == 1 &&
	      description.secret_variables.count == 1);
	CHECK(!strcmp(description.secret_files.items[0], "file") &&
	      !strcmp(description.secret_variables.items[0], "NAME"));
	CHECK(description.tunnel.private_key[0] == 's' && !memmem(copy, good_size, "secret", 6));
	CHECK(description.arguments.count == 3 && !*description.arguments.items[1]);
	CHECK(description.disk_count == 2 && !description.disks[0].has_key);
	CHECK(description.disks[1].key.size == 3 && description.disks[1].key.bytes[2] == 'y');
	CHECK(description.disks[1].raw && description.disks[1].pin.sector_size == 4096);
	CHECK(description.tunnel.port == 51820 && description.peers[0].allowed.count == 1);
	release(&description);
	free(copy);

	test_what_the_host_supplies();
	test_damage();
	test_too_many(LAUNCH_DISK, &disk, sizeof(disk), LAUNCH_MAX_DISKS);
	test_too_many(LAUNCH_ADDRESS, &address, sizeof(address), LAUNCH_MAX_ADDRESSES);
	return 0;
}
