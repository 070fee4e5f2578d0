// SPDX-License-Identifier: GPL-2.0
/* Applies the items of a configuration, and holds them to the rules of a production enclave. */
#include "loader/settings/configuration.h"

#include <netinet/in.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "abi/layout.h"
#include "host/values.h"
#include "loader/settings/disks.h"
#include "loader/settings/items.h"

/* The file has at most 1 MiB, but an item repeats the names of its table and key. */
#define MAX_ITEMS_SIZE (32 << 20)
/* What execve() takes for all arguments and variables, each with its NUL. */
#define MAX_COMMAND_SIZE (2 << 20)

struct reading {
	struct options *options;
	const struct item *file;
	struct configuration_mistake *mistake;
};

/* The ciphers of LUKS2 that the enclave opens, and the integrity modes that go with each. */
static const struct {
	const char *cipher, *modes[2];
} suites[] = {
	{ LAUNCH_FRESH_CIPHER, { LAUNCH_FRESH_INTEGRITY } },
	{ "aegis128-random", { "aead" } },
	{ "aes-xts-plain64", { "none", "hmac(sha256)" } },
	{ "aes-xts-random", { "hmac(sha256)" } },
	{ "aes-cbc-essiv:sha256", { "none" } },
};

static bool __attribute__((format(printf, 3, 4)))
blame(const struct reading *reading, const struct item *item, const char *format, ...)
{
	va_list arguments;

	reading->mistake->item = item ? item - reading->file - 1 : -1;
	va_start(arguments, format);
	vsnprintf(reading->mistake->text, sizeof(reading->mistake->text), format, arguments);
	va_end(arguments);
	return false;
}

static bool is_opener(const struct item *item)
{
	return item->row->form == FORM_TABLE || item->row->form == FORM_TABLES;
}

static bool blame_missing(const struct reading *reading, const struct item *opener, const char *key)
{
	bool is_repeated = opener->row && opener->row->form == FORM_TABLES;
	char name[64];

	if (!opener->row)
		return blame(reading, NULL, "the top of the file needs %s", key);
	return blame(reading, opener, is_repeated ? "[[%s]] needs %s" : "[%s] needs %s",
		     item_table_name(opener, name), key);
}

static bool has_required_keys(const struct reading *reading, const struct item *opener)
{
	char room[64];
	const char *table = item_table_name(opener, room);

	for_each_setting(row) {
		if (row->is_required && setting_is_in(row, table) && !item_find(opener, row->key))
			return blame_missing(reading, opener, row->key);
	}
	return true;
}

static void *latest_holder(struct options *options, enum scope scope)
{
	if (scope == SCOPE_DISK)
		return &options->disks[options->disk_count - 1];
	if (scope == SCOPE_PEER && options->peers.size)
		return options->peers.bytes + options->peers.size - sizeof(struct peer_options);
	return scope == SCOPE_RUN ? options : NULL;
}

/* Blanks around a value count only in text. */
static const char *trimmed(const struct item *item)
{
	const char *start = item->value + strspn(item->value, BLANKS);
	int size = strlen(start);

	if (item->row->place.shape == SHAPE_TEXT || item->row->place.shape == SHAPE_TEXTS)
		return item->value;
	while (size && strchr(BLANKS, start[size - 1]))
		size--;
	return text_format("%.*s", size, start);
}

static bool apply(const struct reading *reading, const struct item *item)
{
	const struct setting *row = item->row;
	void *holder = latest_holder(reading->options, row->scope);
	const char *problem;

	if (row->refusal || !holder)
		return blame(reading, item, "%s", row->refusal ?: "this key is outside its table");
	if (row->opens == SCOPE_DISK && !options_add_disk(reading->options))
		return blame(reading, item, TOO_MANY_DISKS, LAUNCH_MAX_DISKS);
	if (row->opens == SCOPE_PEER)
		options_add_peer(reading->options);
	if (is_opener(item)) {
		*place_has(&row->place, holder) = true;
		return has_required_keys(reading, item);
	}
	problem = setting_assign(row, holder, trimmed(item), true);
	if (problem && row->form == FORM_NAMES)
		return blame(reading, item, "%.*s: %s", (int)strcspn(item->value, "="), item->value,
			     problem);
	return !problem || blame(reading, item, "%s: %s", row->key, problem);
}

static bool check_cipher(const struct reading *reading, const struct item *opener,
			 const struct launch_disk_pin *pin)
{
	bool is_fresh = !*pin->cipher && !strcmp(pin->integrity, LAUNCH_FRESH_INTEGRITY);
	const char *cipher = is_fresh ? LAUNCH_FRESH_CIPHER : pin->cipher;
	const char *const *modes = NULL;

	for (size_t i = 0; i < sizeof(suites) / sizeof(*suites); i++)
		modes = strcmp(cipher, suites[i].cipher) ? modes : suites[i].modes;
	if (!modes || !*pin->integrity)
		return blame_missing(reading, opener, modes ? "integrity" : "cipher");
	if (strcmp(pin->integrity, modes[0]) && (!modes[1] || strcmp(pin->integrity, modes[1])))
		return blame(reading, item_find(opener, "integrity"),
			     "integrity: expected one of %s%s%s, for this cipher", modes[0],
			     modes[1] ? ", " : "", modes[1] ?: "");
	if (!reading->options->has_owner)
		return blame(reading, item_find(opener, is_fresh ? "integrity" : "cipher"),
			     "an encrypted disk needs an [owner], who sends its key");
	return true;
}

static bool check_disk(const struct reading *reading, const struct item *opener,
		       struct disk_options *disk)
{
	if (!disk->at && !disk->verity.hash_size)
		return blame(
			reading, opener,
			"[root] needs verity, the root hash that `rkt-io image create --verity` prints");
	if (disk->at && disk_at(reading->options, disk->at) != disk)
		return blame(reading, item_find(opener, "at"), "another disk is mounted at %s",
			     disk->at);
	if (disk->has_verity && !disk->verity.hash_size)
		return blame_missing(reading, opener, "verity");
	if (disk->has_verity && disk->has_read_only && !disk->read_only)
		return blame(reading, item_find(opener, "read-only"),
			     "a disk with verity cannot be written to");
	if (!disk->has_verity && !disk->has_pin)
		return blame(
			reading, opener,
			"the host could change this disk at will; give it integrity = \"fresh\", or verity");
	disk->mode = disk_mode(disk);
	disk->name = disk->at ? text_format("the disk at %s", disk->at) : "the root disk";
	disk->has_name = true;
	return !disk->has_pin || check_cipher(reading, opener, &disk->pin);
}

static bool check_disks(const struct reading *reading)
{
	struct disk_options *disk = reading->options->disks;

	if (!check_disk(reading, item_find(reading->file, "root"), disk))
		return false;
	for (const struct item *item = reading->file + 1; item->row; item++) {
		if (item->row->opens == SCOPE_DISK && !check_disk(reading, item, ++disk))
			return false;
	}
	return true;
}

static int compare_texts(const void *one, const void *other)
{
	return strcmp(one, other);
}

static int compare_keys(const void *one, const void *other)
{
	return memcmp(one, other, LAUNCH_TUNNEL_KEY_SIZE);
}

static bool is_new(void **seen, const void *value, comparison_fn_t compare)
{
	const void **found = tsearch(value, seen, compare);

	return !found || *found == value;
}

static bool check_repeats(const struct reading *reading)
{
	const struct peer_options *peer = (void *)reading->options->peers.bytes;
	void *names = NULL, *keys = NULL;

	for (const struct item *item = reading->file + 1; item->row; item++) {
		bool is_hosts = !strcmp(item->row->key, "host-variables");

		if ((is_hosts || !strcmp(item->row->key, "secret-variables")) &&
		    !strcmp(item->value, INSTANCE_VARIABLE))
			return blame(reading, item, "only the key service sets " INSTANCE_VARIABLE);
		if (is_hosts && texts_hold(&reading->options->secret_variables, item->value))
			return blame(reading, item,
				     "%s is a secret variable, so the host cannot set it",
				     item->value);
		if (!strncmp(item->row->key, "secret-", 7) &&
		    !is_new(&names, item->value, compare_texts))
			return blame(reading, item, "two secrets are called %s", item->value);
		if (item->row->opens == SCOPE_PEER &&
		    !is_new(&keys, peer++->settings.public_key, compare_keys))
			return blame(reading, item_find(item, "public-key"),
				     "another peer has this key");
	}
	return true;
}

/* init's network/confinement.c has the reason, and refuses it too. */
static bool could_answer_in_the_clear(const struct options *options)
{
	bool has_udp = false, has_default_route = false;

	for (size_t i = 0; i < options->untunnelled.count; i++)
		has_udp |= options->untunnelled.items[i].protocol == IPPROTO_UDP;
	for_each_peer(peer, options) {
		for (size_t i = 0; i < peer->allowed.count; i++)
			has_default_route |= !peer->allowed.items[i].prefix;
	}
	return has_udp && has_default_route;
}

static bool check_network(const struct reading *reading)
{
	const struct item *tunnel = item_find(reading->file, "wireguard");
	struct options *options = reading->options;

	if (options->has_owner && options->has_network && !options->network)
		return blame(reading, item_find(reading->file, "network"),
			     "an [owner] can only be reached over a network");
	options->network |= options->has_owner;
	if (options->takes_host_dns && (tunnel || options->name_servers.count > 1))
		return blame(
			reading, item_find(reading->file, "dns"),
			tunnel ?
				"dns: the host's name servers are outside the tunnel; give addresses inside it" :
				"dns: give either \"host\" or addresses");
	if (options->takes_host_dns)
		options->name_servers = (struct address_list){ 0 };
	if (!options->network && (options->takes_host_dns || options->service_ports.count))
		return blame(reading,
			     item_find(reading->file, options->takes_host_dns ? "dns" : "ports"),
			     "this needs `network = true`");
	if (tunnel && options->service_ports.count)
		return blame(
			reading, item_find(reading->file, "ports"),
			"ports: with [wireguard], its listen-port and allow-untunnelled are exposed; remove this line");
	if (tunnel && !options->has_owner)
		return blame(reading, tunnel,
			     "[wireguard] needs an [owner], who learns the enclave's key");
	if (could_answer_in_the_clear(options))
		return blame(
			reading, item_find(tunnel, "allow-untunnelled"),
			"an untunnelled UDP port does not go with a default route in allowed-ips, since answers to tunnelled requests could leave in the clear; name the peers' networks");
	return true;
}

static bool check_key_service(const struct reading *reading)
{
	const struct item *owner = item_find(reading->file, "owner");
	const struct item *tls = item_find(reading->file, "tls");
	struct options *options = reading->options;

	if (!options->uses_key_service && options->has_anchor_lag)
		return blame(reading, item_find(owner, "anchor-lag"),
			     "anchor-lag needs `key-service = true`");
	if (!options->uses_key_service && options->reports_output)
		return blame(reading, item_find(owner, "report-output"),
			     "report-output needs `key-service = true`");
	if (!options->uses_key_service && tls)
		return blame(
			reading, tls,
			"[tls] needs `key-service = true` in [owner], which signs the certificate");
	if (options->uses_key_service && options->has_tunnel &&
	    options->owner.port == options->tunnel.port)
		return blame(
			reading, item_find(owner, "port") ?: owner,
			"the enclave anchors from UDP port %u, which the tunnel has; set another port in [owner]",
			options->owner.port);
	for (size_t i = 0; tls && i < options->secret_files.count; i++) {
		if (!strcmp(options->secret_files.items[i], "tls"))
			return blame(
				reading, item_find(owner, "secret-files"),
				"with [tls], /run/secrets/tls is taken; give the secret another name");
	}
	/* Saying the default must not change the measurement. */
	options->has_anchor_lag = options->anchor_lag;
	return true;
}

/* The key service's is always online, and must not open a shell as well. */
static bool check_attach(const struct reading *reading)
{
	const struct options *options = reading->options;
	char digits[2 * sizeof(options->owner.key) + 1];

	for (size_t i = 0; i < sizeof(options->owner.key); i++)
		sprintf(digits + 2 * i, "%02x", options->owner.key[i]);
	for (size_t i = 0; options->uses_key_service && i < options->attach_keys.count; i++) {
		if (!strcmp(options->attach_keys.items[i], digits))
			return blame(
				reading, item_find(item_find(reading->file, "attach"), "keys"),
				"keys: that is the key service's; make another with `openssl genpkey -algorithm ed25519`");
	}
	return true;
}

static bool check_sizes(const struct reading *reading)
{
	struct options *options = reading->options;
	uint64_t least, size = 0;

	for (const struct item *item = reading->file + 1; item->row; item++) {
		const struct text_list *list = place_field(&item->row->place, options);

		if ((list == &options->arguments || list == &options->variables) &&
		    item->row->scope == SCOPE_RUN &&
		    (size += strlen(item->value) + 1) > MAX_COMMAND_SIZE)
			return blame(reading, item, "the arguments and variables take over 2 MiB");
	}
	options->cpus = options->cpus ?: 1;
	least = ENCLAVE_MIN_MEMORY + options->cpus * ENCLAVE_MIN_MEMORY_PER_CPU;
	if (options->memory < least || options->memory > MAX_MEMORY) {
		int shift = options->memory % (1 << 20) ? 0 : 20;

		return blame(reading, item_find(reading->file, "memory"),
			     "memory: expected %ju MiB to 1 TiB, not %ju %s",
			     (uintmax_t)least >> 20, (uintmax_t)options->memory >> shift,
			     shift ? "MiB" : "B");
	}
	options->memory -= options->memory % ENCLAVE_PAGE_SIZE;
	return true;
}

static bool check_addresses(const struct reading *reading)
{
	const struct options *options = reading->options;
	unsigned int least = ENCLAVE_MIN_ADDRESS_BITS;
	const struct item *item;

	if (!options->has_address_bits)
		return true;
	item = item_find(item_find(reading->file, "sgx"), "address-bits");
	if (options->layout == ENCLAVE_LAYOUT_SGX1)
		return blame(reading, item,
			     "address-bits: the SGX1 layout has a fixed range; remove this line");
	while (1ULL << least < options->memory * ENCLAVE_SIZE_PER_MEMORY)
		least++;
	return options->address_bits >= least ||
	       blame(reading, item, "address-bits: %ju MiB of memory need %u or more",
		     (uintmax_t)options->memory >> 20, least);
}

bool configuration_read(struct options *options, int fd, struct configuration_mistake *mistake)
{
	struct reading reading = { options, NULL, mistake };
	struct buffer bytes = { 0 };

	if (buffer_add_file(&bytes, fd, MAX_ITEMS_SIZE))
		return blame(&reading, NULL, "cannot take the configuration: %m");
	reading.file = items_split(&bytes);
	if (!reading.file)
		return blame(&reading, NULL, "rkt-io and its helpers are from different builds");
	if (!has_required_keys(&reading, reading.file))
		return false;
	for (const struct item *item = reading.file + 1; item->row; item++) {
		if (!apply(&reading, item))
			return false;
	}
	return check_disks(&reading) && check_repeats(&reading) && check_network(&reading) &&
	       check_key_service(&reading) && check_attach(&reading) && check_sizes(&reading) &&
	       check_addresses(&reading);
}

__u64 configuration_policy(const struct options *options)
{
	return POLICY_PRODUCTION | (options->console ? POLICY_CONSOLE : 0) |
	       (options->network ? POLICY_NETWORK : 0) |
	       (options->attach_keys.count ? POLICY_ATTACH : 0) |
	       (options->host_variables.count ? POLICY_HOST_VARIABLES : 0) |
	       (options->takes_host_dns ? POLICY_HOST_DNS : 0);
}
