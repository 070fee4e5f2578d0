/* SPDX-License-Identifier: GPL-2.0 */
/* Opens LUKS disks, through the helper in unlock/. */
#ifndef ENCLAVE_INIT_DISKS_LUKS_H
#define ENCLAVE_INIT_DISKS_LUKS_H

#include "enclave/init/description.h"

/* After the name of a mapping: that of the dm-integrity device below it. */
#define LUKS_TAGS_SUFFIX "-tags"

/* The helper's exit status for a fresh disk that fails its checks. */
#define LUKS_STATUS_ALTERED 2

/* Makes /dev/mapper/MAPPING, names the driver of its cipher, and wipes the key. */
void luks_unlock(struct disk_description *disk, const char *device, const char *mapping,
		 char *cipher_driver, size_t cipher_driver_size);

/* Whether that is why luks_unlock() has ended the run. */
bool luks_found_altered(void);

/* Empties the mapping's journal, if it has one, after the last write. Returns an errno or 0. */
int luks_close(const char *mapping);

/* Gives back the memory of the helper's files. */
void luks_remove_helper(void);

#endif
