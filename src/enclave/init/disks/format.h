/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes a blank drive a fresh disk, on the key service's order. The service has worked out all its
 * bytes, so the enclave needs no mkfs.
 */
#ifndef ENCLAVE_INIT_DISKS_FORMAT_H
#define ENCLAVE_INIT_DISKS_FORMAT_H

#include <sys/types.h>

#include "enclave/init/description.h"

/* An order starts with this. The LUKS header, the pool of bytes and the pieces follow. */
struct format_order {
	__u8 volume_key[64];
	__u64 blocks;
	__u32 header_size, pool_size;
};

/* Bytes of the pool that go into the file system. The last piece is its superblock. */
struct format_piece {
	__u64 offset;
	__u32 source, size;
};

/*
 * Carries the order out if the drive is blank, or an earlier try was cut short. Any other is left
 * as it is. A blank one without an order ends the run. Wipes the volume key.
 */
void format_if_blank(const struct disk_description *disk, const char *drive, struct records order);

/* Gives the top folder of a file system that was made so to this user, unless it has an owner. */
void format_hand_over(const struct disk_description *disk, int top, uid_t uid, gid_t gid);

#endif
