/* SPDX-License-Identifier: GPL-2.0 */
/* Opens LUKS disks, through the helper in unlock/. */
#ifndef ENCLAVE_INIT_LUKS_H
#define ENCLAVE_INIT_LUKS_H

#include "enclave/init/description.h"

/* Makes /dev/mapper/MAPPING, names the driver that dm-crypt got for it, and wipes the key. */
void luks_unlock(struct disk_description *disk, const char *device, const char *mapping,
		 char *cipher_driver, size_t cipher_driver_size);

/* Gives back the memory of the helper's files. */
void luks_remove_helper(void);

#endif
