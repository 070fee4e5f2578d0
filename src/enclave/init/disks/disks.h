/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Opens, mounts and closes the disks. Each is mounted in a folder of the initramfs, and root.c
 * makes the program's tree of those.
 */
#ifndef ENCLAVE_INIT_DISKS_DISKS_H
#define ENCLAVE_INIT_DISKS_DISKS_H

#include "enclave/init/description.h"
#include "enclave/init/disks/fresh.h"

/* Comes before all the rest. */
void disks_find(const struct description *description);

/* These two concern the drive itself, and so come before disks_unlock(). The size is the host's. */
__u64 disks_drive_size(unsigned int index);
void disks_format_if_blank(unsigned int index, struct records order);

/* Opens every disk, and recovers a fresh one. It writes to no fresh disk. */
void disks_unlock(struct description *description);

/* Checks every disk, and mounts it read-only. A clean disk is not written to. */
void disks_mount(void);

/* False if that disk is not a fresh one. It also works after disks_close(). */
bool disks_fresh_status(unsigned int index, struct fresh_status *status);

/* Whether a tag of a fresh disk has failed, as it was opened or since. */
bool disks_found_altered(void);

/* Relative to the initramfs's root. */
const char *disk_folder(unsigned int index);

/* Call it once nothing that the user gave can be found wrong. It takes the program's user. */
void disks_allow_writes(uid_t uid, gid_t gid);

/* A task that waits for a frozen file system cannot be killed. */
void disks_thaw(void);

/* Leaves the file systems clean. One that fails, or was found damaged, is reported as a loss. */
void disks_close(void);

void disks_report(struct launch_result *result);

#endif
