// SPDX-License-Identifier: GPL-2.0
/* Translates the variables whose values are not simply those of a flag. */
#include "loader/settings/sgxlkl/translate.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "host/report.h"
#include "loader/settings/sgxlkl/variables.h"

#define EXT4_MAGIC_OFFSET 1080

enum content {
	CONTENT_UNKNOWN,
	CONTENT_EXT4,
	CONTENT_LUKS
};

/* The original had one set of variables for a TAP, and one for a real card. */
struct card_variables {
	const char *ip4, *mask4, *gateway4, *ip6, *mask6, *gateway6, *mtu;
};

static const struct card_variables of_tap = {
	"IP4", "MASK4", "GW4", "IP6", "MASK6", "GW6", "TAP_MTU",
};
static const struct card_variables of_real_card = {
	"DPDK_IP4", "DPDK_MASK4", "DPDK_GW4", "DPDK_IP6", "DPDK_MASK6", "DPDK_GW6", "DPDK_MTU",
};

/* Then the original's default address and gateway apply. */
static bool tap_is_from_variable;

static enum content content_of(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char start[EXT4_MAGIC_OFFSET + 2];
	ssize_t size;

	if (fd < 0)
		return CONTENT_UNKNOWN;
	size = pread(fd, start, sizeof(start), 0);
	close(fd);
	if (size != sizeof(start))
		return CONTENT_UNKNOWN;
	if (!memcmp(start, "LUKS\xba\xbe", 6))
		return CONTENT_LUKS;
	return memcmp(start + EXT4_MAGIC_OFFSET, "\x53\xef", 2) ? CONTENT_UNKNOWN : CONTENT_EXT4;
}

const char *sgxlkl_image(const char *word)
{
	const char *image = sgxlkl_take("HD");

	if (image && word &&
	    (!strncmp(word, "pci:", 4) || !strncmp(word, "uring:", 6) || content_of(word)))
		return NULL;
	return image;
}

/* Cuts off the next item of a list, without the blanks around it. NULL at the end. */
static char *next_item(char **rest, const char *separator)
{
	while (*rest) {
		char *item = strsep(rest, separator);
		size_t size = strlen(item += strspn(item, " \t\r\n"));

		while (size && strchr(" \t\r\n", item[size - 1]))
			item[--size] = '\0';
		if (size)
			return item;
	}
	return NULL;
}

void sgxlkl_translate_sysctls(struct options *options)
{
	char *rest = text_format("%s", sgxlkl_take("SYSCTL") ?: ""), *setting;

	while ((setting = next_item(&rest, ";")))
		sgxlkl_set(options, "SYSCTL", "sysctl", setting);
}

void sgxlkl_translate_disks(struct options *options)
{
	char *rest = text_format("%s", sgxlkl_take("HDS") ?: ""), *item;

	while ((item = next_item(&rest, ","))) {
		char *mode = text_format("%s", item);
		const char *source = strsep(&mode, ":"), *at = strsep(&mode, ":");

		if (!at)
			report_fail(SGXLKL_PREFIX "HDS has \"%s\"; expected PATH:DIR[:READONLY]",
				    item);
		sgxlkl_set(options, "HDS", "disk",
			   text_format("%s,at=%s,ro=%s", source, at, mode && *mode ? mode : "0"));
	}
}

/* One variable holds a file's name or a passphrase, for whichever disks are encrypted. */
void sgxlkl_translate_key(struct options *options)
{
	const char *key = sgxlkl_take("HD_KEY");
	struct buffer passphrase = { 0 };
	bool used = false;

	if (!key)
		return;
	if (access(key, F_OK)) {
		buffer_add(&passphrase, key, strlen(key));
		/* The device process, which faces the network, is yet to be forked. */
		buffer_hide_from_children(&passphrase);
		explicit_bzero((char *)key, passphrase.size);
	}
	for (unsigned int i = 0; i < options->disk_count; i++) {
		struct disk_options *disk = &options->disks[i];
		enum content content = content_of(disk->source);

		used |= !!disk->key_file;
		if (disk->key_file || content == CONTENT_EXT4 || (i && content != CONTENT_LUKS))
			continue;
		if (passphrase.bytes)
			disk->passphrase = (struct secret){ passphrase.bytes, passphrase.size };
		else
			disk->key_file = strcmp(key, "-") ? key : "./-";
		used = true;
	}
	if (!used)
		report_fail(SGXLKL_PREFIX "HD_KEY is set, but no disk of this run is encrypted");
}

void sgxlkl_translate_read_only(struct options *options)
{
	options->disks[0].read_only |= sgxlkl_take_boolean("HD_RO") && !options->disks[0].ephemeral;
}

void sgxlkl_translate_net(struct options *options)
{
	const char *tap = sgxlkl_take("TAP");

	tap_is_from_variable = tap && !options->net.is_user;
	if (tap_is_from_variable)
		sgxlkl_set(options, "TAP", "net", text_format("tap:%s", tap));
}

static const struct card_variables *card_variables(const struct options *options)
{
	return options->net.tap ? &of_tap : options->net.real_card ? &of_real_card : NULL;
}

static void add_address(struct options *options, const char *name, const char *mask_name,
			const char *default_address, const char *default_mask)
{
	const char *given = sgxlkl_take(name), *address = given ?: default_address;

	if (address)
		sgxlkl_set(options, given ? name : mask_name, "ip",
			   text_format("%s/%s", address, sgxlkl_take(mask_name) ?: default_mask));
}

void sgxlkl_translate_addresses(struct options *options)
{
	const struct card_variables *names = card_variables(options);

	if (!names)
		return;
	add_address(options, names->ip4, names->mask4, tap_is_from_variable ? "10.0.1.1" : NULL,
		    "24");
	add_address(options, names->ip6, names->mask6, NULL, "64");
}

/* The original's default gateway, for an address that is still on the original's network. */
static bool wants_default_gateway(const struct options *options)
{
	static const uint8_t network[] = { 10, 0, 1 };
	const struct launch_address *first = options->addresses.items;

	return tap_is_from_variable && first && first->version == 4 && first->prefix <= 24 &&
	       !memcmp(first->bytes, network, sizeof(network)) && first->bytes[3] != 254;
}

void sgxlkl_translate_gateways(struct options *options)
{
	const struct card_variables *names = card_variables(options);
	const char *gateway;

	if (!names)
		return;
	if ((gateway = sgxlkl_take(names->gateway4)))
		sgxlkl_set(options, names->gateway4, "gateway", gateway);
	else if (wants_default_gateway(options))
		sgxlkl_set(options, names->gateway4, "gateway", "10.0.1.254");
	if ((gateway = sgxlkl_take(names->gateway6)))
		sgxlkl_set(options, names->gateway6, "gateway", gateway);
}

void sgxlkl_translate_mtu(struct options *options)
{
	const struct card_variables *names = card_variables(options);
	const char *mtu = names ? sgxlkl_take(names->mtu) : NULL;

	if (mtu && strcmp(mtu, "0"))
		sgxlkl_set(options, names->mtu, "mtu", mtu);
}
