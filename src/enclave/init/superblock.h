/* SPDX-License-Identifier: GPL-2.0 */
/* A look at a disk before it is mounted, to learn its file system and name the usual mistakes. */
#ifndef ENCLAVE_INIT_SUPERBLOCK_H
#define ENCLAVE_INIT_SUPERBLOCK_H

#include "enclave/init/description.h"

struct file_system {
	const char *type, *settings; /* for mount() */
	const char *log_prefix; /* of its lines in the kernel's log */
	const char *repair_tool;
};

/* Ends the run if the device does not hold a whole file system that suits the disk's mode. */
const struct file_system *superblock_check(const struct disk_description *disk, const char *device);

#endif
