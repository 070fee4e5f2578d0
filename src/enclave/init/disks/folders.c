// SPDX-License-Identifier: GPL-2.0
/* Mounts the host's folders. A production enclave's kernel has no such file system. */
#include "enclave/init/disks/folders.h"

#include <stdio.h>
#include <sys/mount.h>

#include "abi/folders.h"
#include "enclave/init/end.h"
#include "enclave/init/files.h"

static char mount_points[FOLDERS_MOST][24];

const char *folder_mount_point(unsigned int index)
{
	return mount_points[index];
}

const char *folder_at(const struct description *description, unsigned int index)
{
	return description->folders.items[index] + 1;
}

void folders_mount(const struct description *description, uid_t uid, gid_t gid)
{
	for (unsigned int i = 0; i < description->folders.count; i++) {
		bool read_only = *description->folders.items[i] != FOLDER_WRITABLE;
		char source[48];

		snprintf(source, sizeof(source), "%u:%u:%u", i, uid, gid);
		snprintf(mount_points[i], sizeof(mount_points[i]), "folders/%u", i);
		if (make_folders(mount_points[i]) ||
		    mount(source, mount_points[i], "9p",
			  MS_NOSUID | MS_NODEV | (read_only ? MS_RDONLY : 0), FOLDER_SETTINGS))
			fail("-v: cannot mount the folder for %s: %m", folder_at(description, i));
	}
}
