/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The settings of a run, as the loader and the signer hold them. Most fields come from the table
 * that abi/settings.h describes.
 */
#ifndef LOADER_SETTINGS_OPTIONS_H
#define LOADER_SETTINGS_OPTIONS_H

#include "abi/debug.h"
#include "abi/settings.h"
#include "host/buffer.h"
#include "loader/devices/io_calls.h"
#include "loader/devices/rings/rings.h"
#include "loader/devices/user/network.h"
#include "loader/sgx/enclave.h"

#define MAX_MEMORY (1ULL << 40)

/* What --net names: one of these at most. */
struct card_choice {
	const char *tap;
	const char *real_card; /* with its "pci:" */
	bool is_user, is_container;
	struct xdp_choice xdp; /* if it names an interface */
};

struct strace_choice {
	bool is_on;
	__u64 calls[DEBUG_SYSCALLS / 64];
};

#define ROW(kind, type, field, ...) IF_FIELD_##kind(SETTING_FIELDS(type, field))

struct disk_options {
#include "abi/settings/disk.def"
	const char *source; /* without a "uring:" */
	bool on_uring;
	struct secret passphrase; /* in place of a key file */
	const char *root_hash_file; /* in place of the hash */
};

struct peer_options {
#include "abi/settings/peer.def"
};

struct options {
#include "abi/settings/run.def"
	struct disk_options disks[LAUNCH_MAX_DISKS]; /* root first */
	unsigned int disk_count;
	struct buffer peers; /* of struct peer_options, which may hold keys */

	const struct container_interface *container; /* with --net container */
	struct bundle *bundle; /* with --signed */
	struct buffer wireguard_text; /* in place of the file that `wireguard` names */
};

#undef ROW

#define for_each_peer(peer, options)                                     \
	for (struct peer_options *peer = (void *)(options)->peers.bytes; \
	     peer && (char *)peer < (options)->peers.bytes + (options)->peers.size; peer++)

static inline bool options_have_card(const struct options *options)
{
	const struct card_choice *net = &options->net;

	return net->tap || net->real_card || net->is_user || net->is_container ||
	       *net->xdp.interface;
}

/* Whether a bundle or a configuration decides all but the devices. */
static inline bool options_are_owners(const struct options *options)
{
	return options->signed_path || options->configuration_fd;
}

#endif
