// SPDX-License-Identifier: GPL-2.0
/*
 * Tells a failing drive from a damaged file system and from a full one. ext4 notes an error in its
 * superblock, but only if it can write there, and xfs never does. Both say it in the kernel's log.
 */
#include "enclave/init/disks/health.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "enclave/init/disks/kernel_log.h"
#include "enclave/init/disks/superblock.h"
#include "enclave/init/end.h"

#define ALTERED \
	"%s was altered or damaged on the host, and parts of it cannot be read; run `rkt-io image check` on it, or restore it from a copy"

struct findings {
	bool drive_failed, is_damaged;
};

static bool mentions(const char *line, const char *before, const char *name, const char *after)
{
	char text[96];

	snprintf(text, sizeof(text), "%s%s%s", before, name, after);
	return strstr(line, text);
}

static struct findings search_log(const char *drive, const char *volume)
{
	struct findings found = { 0 };

	kernel_log_seek(SEEK_SET);
	for (const char *line; (line = kernel_log_next());) {
		found.drive_failed |= mentions(line, " error, dev ", drive, ",");
		found.is_damaged |= mentions(line, "EXT4-fs error (device ", volume, ")");
		found.is_damaged |= mentions(line, "XFS (", volume, ")") &&
				    (strstr(line, "orrupt") || strstr(line, "xfs_repair"));
	}
	return found;
}

void health_refuse_marked(const struct disk_description *disk, const char *device)
{
	if (superblock_has_errors(device))
		fail("%s is marked as damaged, and is not written to; run " REPAIR_COMMAND " on it",
		     disk->name);
}

void health_refuse_altered(const struct disk_description *disk)
{
	fail(ALTERED, disk->name);
}

void health_report_altered(const struct disk_description *disk)
{
	end_report_loss(ALTERED, disk->name);
}

bool health_record(const char *device, const char *drive, const char *volume)
{
	struct findings found = search_log(drive, volume);
	bool is_marked = superblock_has_errors(device);

	/*
	 * What a failed write has left undone is in the log of xfs, and the next run completes it.
	 */
	if (found.is_damaged && !found.drive_failed)
		superblock_mark_xfs(device);
	return is_marked;
}

void health_report(const struct disk_description *disk, const char *drive, const char *volume,
		   bool is_marked, int error)
{
	bool writable = disk->mode == LAUNCH_DISK_WRITABLE;
	struct findings found = search_log(drive, volume);

	/* What a raw disk holds is the program's business. */
	found.is_damaged = !disk->raw && (found.is_damaged || is_marked);
	errno = error ?: EIO;
	if (writable && found.drive_failed && (error || found.is_damaged))
		end_report_loss(
			"not everything was written to %s: %m; check the host's disk and its free space, and run " REPAIR_COMMAND,
			disk->name);
	else if (found.is_damaged && found.drive_failed)
		end_report_loss("parts of %s could not be read; check the host's disk", disk->name);
	else if (found.is_damaged && writable)
		end_report_loss(
			"%s is damaged, and the latest writes to it may be lost; run " REPAIR_COMMAND
			" on it",
			disk->name);
	else if (found.is_damaged)
		end_report_loss(
			"%s is damaged, so files may have been missing or unreadable; run `rkt-io image check` on it",
			disk->name);
	else if (error == ENOSPC || error == EDQUOT)
		end_report_loss(
			"not everything was written to %s: its file system is full; make room with `rkt-io image resize`",
			disk->name);
	else if (error)
		end_report_loss("not everything was written to %s: %m; run " REPAIR_COMMAND
				" on it",
				disk->name);
}
