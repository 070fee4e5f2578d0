/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The suites that a LUKS header may name: each a cipher with an integrity mode. The host can forge
 * a header, so its text only selects a row of our table.
 */
#ifndef ENCLAVE_INIT_DISKS_UNLOCK_SUITE_H
#define ENCLAVE_INIT_DISKS_UNLOCK_SUITE_H

#include <libcryptsetup.h>

#include "abi/launch.h"

#define SUITE_MAX_KEY_SIZE 96

struct suite {
	const char *cipher, *integrity; /* as the header spells them */
	const char *kernel_name; /* for dm-crypt, or NULL for a fresh disk */
	unsigned int tag_size; /* for each sector in dm-integrity, nonce included, or 0 */
};

/* Refuses a header that is unsafe, or differs from the pin: what the settings demand, or NULL. */
const struct suite *suite_of(struct crypt_device *header, const struct launch_disk_pin *pin);

#endif
