/* SPDX-License-Identifier: GPL-2.0 */
/* A look at a disk before it is mounted, to name the usual mistakes. */
#ifndef ENCLAVE_INIT_EXT4_H
#define ENCLAVE_INIT_EXT4_H

#include "enclave/init/description.h"

/* Ends the run if the device does not hold a whole ext4 file system that suits the disk's mode. */
void ext4_check(const struct disk_description *disk, const char *device);

#endif
