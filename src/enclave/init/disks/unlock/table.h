/* SPDX-License-Identifier: GPL-2.0 */
/* Sets up a fresh disk, or dm-crypt, with dm-integrity below it if the suite has tags. */
#ifndef ENCLAVE_INIT_DISKS_UNLOCK_TABLE_H
#define ENCLAVE_INIT_DISKS_UNLOCK_TABLE_H

#include <stdbool.h>
#include <stdint.h>

#include "enclave/init/disks/unlock/suite.h"

struct volume {
	const char *device, *mapping;
	bool read_only;
	const struct suite *suite;
	uint64_t offset, sectors; /* in 512 bytes */
	unsigned int sector_size;
	char key[SUITE_MAX_KEY_SIZE];
	size_t key_size;
};

void volume_map(const struct volume *volume);

#endif
