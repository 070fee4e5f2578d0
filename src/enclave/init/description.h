/* SPDX-License-Identifier: GPL-2.0 */
/* The launch description, checked and unpacked. Text points into the bytes that were parsed. */
#ifndef ENCLAVE_INIT_DESCRIPTION_H
#define ENCLAVE_INIT_DESCRIPTION_H

#include <stdbool.h>
#include <stddef.h>

#include "abi/launch.h"

struct text_list {
	char **items; /* ends with NULL, unless the list is empty */
	size_t count;
};

struct address_list {
	struct launch_address items[LAUNCH_MAX_ADDRESSES];
	unsigned int count;
};

struct disk_description {
	enum launch_disk_mode mode;
	const char *name;
	const char *at; /* NULL for the root */
	char *key; /* NULL for a plain disk */
	size_t key_size;
};

struct description {
	struct text_list arguments, variables, sysctls;
	const char *workdir, *user, *hostname; /* may be NULL */
	struct launch_streams streams;

	struct disk_description disks[LAUNCH_MAX_DISKS];
	unsigned int disk_count;

	bool has_nic;
	struct launch_nic nic;
	struct address_list addresses, gateways, name_servers;
};

/* Returns 0, -EINVAL or -ENOMEM. */
int description_parse(struct description *description, char *untrusted_bytes, size_t size);

#endif
