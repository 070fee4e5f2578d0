// SPDX-License-Identifier: GPL-2.0
/* Opens, checks, mounts and closes the disks. */
#include "enclave/init/disks/disks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "enclave/init/disks/device_mapper.h"
#include "enclave/init/disks/format.h"
#include "enclave/init/disks/health.h"
#include "enclave/init/disks/kernel_log.h"
#include "enclave/init/disks/luks.h"
#include "enclave/init/disks/superblock.h"
#include "enclave/init/disks/verity.h"
#include "enclave/init/end.h"
#include "enclave/init/files.h"

/* <linux/fs.h> clashes with <sys/mount.h>. */
#ifndef FITHAW
#define FITHAW _IOWR('X', 120, int)
#endif

/* The kernel lets go of a dead process's last files a moment later. */
#define BUSY_TRIES 5000
#define BUSY_PAUSE_US 1000

static struct disk {
	const struct disk_description *description;
	const struct file_system *file_system;
	char drive[32]; /* its name in /dev and /sys/block */
	char device[64]; /* what holds the file system */
	char volume[32]; /* the kernel's name for that, once it is mounted */
	char unlocked[32]; /* the name of the mapping that decrypts it, if it has one */
	bool is_fresh;
	char folder[32];
	char cipher_driver[sizeof(((struct launch_disk_result *)0)->cipher_driver)];
	int writable_root; /* a descriptor, which collects write errors, or 0 */
} disks[LAUNCH_MAX_DISKS];
static unsigned int disk_count;

#define for_each_disk(disk) for (struct disk *disk = disks; disk < disks + disk_count; disk++)

/* The NVMe drives are, in their order, the disks that have no device with their own number. */
static void find_drive(struct disk *disk, unsigned int number)
{
	static unsigned int nvme_count;

	snprintf(disk->device, sizeof(disk->device), "/dev/uring%u", number);
	if (access(disk->device, F_OK))
		snprintf(disk->device, sizeof(disk->device), "/dev/host%u", number);
	if (access(disk->device, F_OK))
		snprintf(disk->device, sizeof(disk->device), "/dev/nvme%un1", nvme_count++);
	strcpy(disk->drive, disk->device + strlen("/dev/"));
}

static void verify(struct disk *disk)
{
	char mapping[32];

	snprintf(mapping, sizeof(mapping), "disk%td-verity", disk - disks);
	verity_open(disk->description, disk->device, mapping);
	snprintf(disk->device, sizeof(disk->device), MAPPER_FOLDER "%s", mapping);
}

static void unlock(struct disk *disk, struct disk_description *description)
{
	char mapping[sizeof(disk->unlocked)];
	struct fresh_status status;

	snprintf(mapping, sizeof(mapping), "disk%td", disk - disks);
	luks_unlock(description, disk->device, mapping, disk->cipher_driver,
		    sizeof(disk->cipher_driver));
	snprintf(disk->device, sizeof(disk->device), MAPPER_FOLDER "%s", mapping);
	strcpy(disk->unlocked, mapping);
	disk->is_fresh = fresh_read_status(mapping, &status);
}

/* The program's /dev is this one. */
static void offer_raw(struct disk *disk)
{
	int read_only = disk->description->mode != LAUNCH_DISK_WRITABLE;
	int fd = open(disk->device, O_RDONLY | O_CLOEXEC);
	struct stat device;

	if (fd < 0 || ioctl(fd, BLKROSET, &read_only) || fstat(fd, &device) ||
	    mknod(disk->description->at, S_IFBLK | 0600, device.st_rdev))
		fail("cannot offer %s as %s: %m", disk->description->name, disk->description->at);
	disk->writable_root = read_only ? 0 : fd;
}

bool disks_fresh_status(unsigned int index, struct fresh_status *status)
{
	return disks[index].is_fresh && fresh_read_status(disks[index].unlocked, status);
}

static bool is_altered(const struct disk *disk)
{
	struct fresh_status status;

	return disks_fresh_status(disk - disks, &status) && status.is_altered;
}

bool disks_found_altered(void)
{
	for_each_disk(disk) {
		if (is_altered(disk))
			return true;
	}
	return luks_found_altered();
}

/* A file system gives its reasons only to the kernel's log. */
static void fail_to_mount(const struct disk *disk)
{
	const char *line, *reason;
	int error = errno;

	if (is_altered(disk))
		health_refuse_altered(disk->description);
	if (error == EROFS && disk->description->mode != LAUNCH_DISK_WRITABLE)
		fail("%s was not unmounted, and its journal cannot be replayed read-only; use it once for writing",
		     disk->description->name);
	while (error != ENOMEM && (line = kernel_log_next())) {
		if (strstr(line, disk->file_system->log_prefix) && (reason = strstr(line, "): ")))
			fail("cannot mount %s: %s; run `rkt-io image check` on it",
			     disk->description->name, reason + 3);
	}
	errno = error;
	fail("cannot mount %s: %m", disk->description->name);
}

static bool will_be_written(const struct disk *disk)
{
	return disk->description->mode == LAUNCH_DISK_WRITABLE && !disk->description->raw;
}

static void mount_disk(const struct disk *disk, unsigned long flags)
{
	char settings[64];

	/* Free blocks then cost the host no room, and hide nothing that it could not see. */
	snprintf(settings, sizeof(settings), "%s%s", disk->file_system->settings,
		 disk->is_fresh && will_be_written(disk) ? ",discard" : "");
	kernel_log_seek(SEEK_END);
	if (mount(disk->device, disk->folder, disk->file_system->type, flags, settings))
		fail_to_mount(disk);
}

static void name_volume(struct disk *disk)
{
	struct stat device;

	if (strncmp(disk->device, MAPPER_FOLDER, strlen(MAPPER_FOLDER)))
		strcpy(disk->volume, disk->drive);
	else if (!stat(disk->device, &device))
		snprintf(disk->volume, sizeof(disk->volume), "dm-%u", minor(device.st_rdev));
}

static void open_disk(struct disk *disk, struct disk_description *description)
{
	if (description->verity.hash_size)
		verify(disk);
	if (description->has_key)
		unlock(disk, description);
	else if (description->pin.sector_size)
		fail("%s must be encrypted, but no key was given for it", description->name);
}

void disks_find(const struct description *description)
{
	for (unsigned int i = 0; i < description->disk_count; i++) {
		struct disk *disk = &disks[disk_count++];

		disk->description = &description->disks[i];
		find_drive(disk, i);
		snprintf(disk->folder, sizeof(disk->folder), "disks/%u", i);
	}
}

__u64 disks_drive_size(unsigned int index)
{
	int fd = open(disks[index].device, O_RDONLY | O_CLOEXEC);
	off_t size = lseek(fd, 0, SEEK_END);

	close(fd);
	return size < 0 ? 0 : size;
}

void disks_format_if_blank(unsigned int index, struct records order)
{
	format_if_blank(disks[index].description, disks[index].device, order);
}

void disks_unlock(struct description *description)
{
	kernel_log_open();
	for_each_disk(disk)
		open_disk(disk, &description->disks[disk - disks]);
	luks_remove_helper();
}

static void check_disk(struct disk *disk)
{
	const struct disk_description *description = disk->description;
	char drive[sizeof(disk->device)];

	snprintf(drive, sizeof(drive), "/dev/%s", disk->drive);
	if (will_be_written(disk)) {
		if (!disk->is_fresh)
			verity_check_absent(description, drive, disk->device);
		health_refuse_marked(description, disk->device);
	}
	if (description->raw) {
		offer_raw(disk);
		return;
	}
	if (disk->is_fresh && !superblock_claimed_size(disk->device) && is_altered(disk))
		health_refuse_altered(description);
	disk->file_system = superblock_check(description, disk->device);
}

void disks_mount(void)
{
	for_each_disk(disk)
		check_disk(disk);
	for_each_disk(disk) {
		if (disk->description->raw)
			continue;
		if (make_folders(disk->folder))
			fail("cannot mount %s: %m", disk->description->name);
		mount_disk(disk, MS_RDONLY);
		name_volume(disk);
	}
}

const char *disk_folder(unsigned int index)
{
	return disks[index].folder;
}

void disks_allow_writes(uid_t uid, gid_t gid)
{
	/* The journal may have held an error, or our own reading may have met one. */
	for_each_disk(disk) {
		if (will_be_written(disk))
			health_refuse_marked(disk->description, disk->device);
	}
	for_each_disk(disk) {
		if (!will_be_written(disk))
			continue;
		mount_disk(disk, MS_REMOUNT);
		disk->writable_root = open(disk->folder, O_RDONLY | O_CLOEXEC);
		if (disk->is_fresh)
			format_hand_over(disk->description, disk->writable_root, uid, gid);
	}
}

void disks_thaw(void)
{
	for_each_disk(disk) {
		if (disk->writable_root && !disk->description->raw)
			ioctl(disk->writable_root, FITHAW, 0);
	}
}

/*
 * Going read-only leaves on the disk exactly what unmounting does. Unlike unmounting, it works
 * whatever the program has mounted on top, and it reports errors.
 */
static int close_file_system(const struct disk *disk)
{
	int error = syncfs(disk->writable_root) ? errno : 0;

	for (int tries = 1; mount(NULL, disk->folder, NULL, MS_REMOUNT | MS_RDONLY, NULL);
	     tries++) {
		if (errno != EBUSY || tries == BUSY_TRIES)
			return error ?: errno;
		usleep(BUSY_PAUSE_US);
	}
	return error;
}

static void close_disk(const struct disk *disk)
{
	bool is_marked = false;
	int error;

	if (disk->description->raw) {
		error = fsync(disk->writable_root) ? errno : 0;
	} else {
		error = close_file_system(disk);
		is_marked = health_record(disk->device, disk->drive, disk->volume);
	}
	/* After this, I/O to a disk with tags waits for ever. */
	if (!error && *disk->unlocked)
		error = luks_close(disk->unlocked);
	if (is_altered(disk))
		health_report_altered(disk->description);
	else
		health_report(disk->description, disk->drive, disk->volume, is_marked, error);
}

void disks_close(void)
{
	for_each_disk(disk) {
		if (disk->writable_root)
			close_disk(disk);
		else if (is_altered(disk))
			health_report_altered(disk->description);
		else if (*disk->volume)
			health_report(disk->description, disk->drive, disk->volume, false, 0);
	}
}

void disks_report(struct launch_result *result)
{
	for_each_disk(disk) {
		struct launch_disk_result *counters = &result->disks[disk - disks];
		char path[64];
		FILE *file;

		memcpy(counters->cipher_driver, disk->cipher_driver, sizeof(disk->cipher_driver));
		snprintf(path, sizeof(path), "/sys/block/%s/stat", disk->drive);
		file = fopen(path, "re");
		if (!file)
			continue;
		if (fscanf(file, "%llu %*u %*u %*u %llu", &counters->reads, &counters->writes) != 2)
			counters->reads = 0;
		fclose(file);
	}
}
