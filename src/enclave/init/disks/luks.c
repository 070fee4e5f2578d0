// SPDX-License-Identifier: GPL-2.0
/* Runs the helper that opens a LUKS disk. */
#include "enclave/init/disks/luks.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "enclave/init/disks/ciphers.h"
#include "enclave/init/disks/device_mapper.h"
#include "enclave/init/disks/fresh.h"
#include "enclave/init/end.h"
#include "enclave/init/files.h"
#include "enclave/init/helper.h"
#include "enclave/init/supervise.h"

#define HELPER_FOLDER "/unlock"

static bool has_found_altered;

static void start_helper(struct helper *helper, const struct disk_description *disk,
			 const char *device, const char *mapping, int key_fd)
{
	const char *mode = disk->mode == LAUNCH_DISK_WRITABLE ? "rw" : "ro";
	char key_size[24];
	const char *arguments[] = {
		HELPER_FOLDER "/unlock", device, mapping, mode, key_size, NULL
	};

	snprintf(key_size, sizeof(key_size), "%zu", disk->key.size);
	if (helper_start(helper, arguments, key_fd, -1))
		fail("cannot start the helper that unlocks %s: %m", disk->name);
}

static void explain_failure(const struct helper *helper, const struct disk_description *disk,
			    int status)
{
	const char *complaint = WIFSIGNALED(status) ? "" : helper_complaint(helper);

	has_found_altered = exit_status(status) == LUKS_STATUS_ALTERED;
	if (killed_for_memory(status))
		fail("out of memory while unlocking %s; raise --memory", disk->name);
	if (!*complaint)
		fail("cannot unlock %s: the helper ended with status %d", disk->name,
		     exit_status(status));
	fail("cannot unlock %s: %s", disk->name, complaint);
}

static bool write_all(int fd, const void *bytes, size_t size, off_t offset)
{
	return pwrite(fd, bytes, size, offset) == (ssize_t)size;
}

void luks_unlock(struct disk_description *disk, const char *device, const char *mapping,
		 char *cipher_driver, size_t cipher_driver_size)
{
	/* A pipe would free its pages with the key still in them. A file's can be overwritten. */
	int input = memfd_create("key", MFD_CLOEXEC), status;
	struct fresh_status fresh;
	struct helper helper;

	ciphers_remember();
	if (input < 0 || !write_all(input, &disk->pin, sizeof(disk->pin), 0) ||
	    !write_all(input, disk->key.bytes, disk->key.size, sizeof(disk->pin)))
		fail("cannot unlock %s: %m", disk->name);
	explicit_bzero(disk->key.bytes, disk->key.size);
	start_helper(&helper, disk, device, mapping, input);

	status = supervise(helper.pid, -1, false);
	/* Our copy of the key is all zeroes by now, so this wipes the file's. */
	if (!write_all(input, disk->key.bytes, disk->key.size, sizeof(disk->pin)))
		fail("cannot wipe the key of %s: %m", disk->name);
	close(input);
	if (status)
		explain_failure(&helper, disk, status);
	close(helper.complaint_fd);
	if (fresh_read_status(mapping, &fresh))
		snprintf(cipher_driver, cipher_driver_size, "%s", fresh.cipher_driver);
	else
		ciphers_find_new_user(cipher_driver, cipher_driver_size);
}

bool luks_found_altered(void)
{
	return has_found_altered;
}

int luks_close(const char *mapping)
{
	struct fresh_status fresh;
	char name[64];

	if (fresh_read_status(mapping, &fresh))
		return mapper_suspend(mapping) || !fresh_read_status(mapping, &fresh) ? errno :
											fresh.error;
	snprintf(name, sizeof(name), "%s" LUKS_TAGS_SUFFIX, mapping);
	return mapper_suspend(name) && errno != ENXIO ? errno : 0;
}

void luks_remove_helper(void)
{
	remove_files(HELPER_FOLDER);
}
