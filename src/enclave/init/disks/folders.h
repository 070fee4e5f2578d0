/* SPDX-License-Identifier: GPL-2.0 */
/* The host's folders that -v shares with a debug enclave. */
#ifndef ENCLAVE_INIT_DISKS_FOLDERS_H
#define ENCLAVE_INIT_DISKS_FOLDERS_H

#include <sys/types.h>

#include "enclave/init/description.h"

/* Mounts them in the initramfs. The files of the host's user are then this user's. */
void folders_mount(const struct description *description, uid_t uid, gid_t gid);

/* Where one is mounted, relative to the initramfs, and where the program is to see it. */
const char *folder_mount_point(unsigned int index);
const char *folder_at(const struct description *description, unsigned int index);

#endif
