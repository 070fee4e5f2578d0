// SPDX-License-Identifier: GPL-2.0
/* Opens and locks a disk image, and finds its size and sector size. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "host/monotonic.h"
#include "loader/devices/image/image.h"

#define LOCK_WAIT_MS 2000
#define LOCK_PAUSE_US 10000

#define SMALL_SECTOR 512
#define LARGE_SECTOR 4096

/* QEMU and others heed locks on a file's bytes, but not flock(). */
static bool keep_others_out(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	return !fcntl(fd, F_OFD_SETLK, &lock) || (errno != EAGAIN && errno != EACCES);
}

/* Whoever had the lock may have put another file in this one's place. */
static bool still_has_name(int fd, const char *path)
{
	struct stat opened, named;

	return !fstat(fd, &opened) && !stat(path, &named) && opened.st_dev == named.st_dev &&
	       opened.st_ino == named.st_ino;
}

/* With errno EWOULDBLOCK or EBUSY if the image is in use. */
static int open_locked(const struct image *image)
{
	int flags = (image->read_only ? O_RDONLY : O_RDWR) | O_CLOEXEC | O_NOCTTY;
	int fd, failure = EBUSY;

	/* Before we are one ourselves. */
	if (image_has_writer(image)) {
		errno = EBUSY;
		return -1;
	}
	/* The kernel then refuses a block device that is mounted. */
	if (image->block_device && !image->read_only)
		flags |= O_EXCL;
	fd = open(image->path, flags);
	if (fd < 0)
		return -1;
	if (flock(fd, (image->read_only ? LOCK_SH : LOCK_EX) | LOCK_NB))
		failure = errno;
	else if ((image->read_only || keep_others_out(fd)) && still_has_name(fd, image->path))
		return fd;
	close(fd);
	errno = failure;
	return -1;
}

static bool open_when_free(struct image *image, struct device_error *error)
{
	for (uint64_t start = monotonic_ms(); monotonic_ms() - start < LOCK_WAIT_MS;) {
		image->fd = open_locked(image);
		if (image->fd >= 0)
			return true;
		if (errno == EWOULDBLOCK || errno == EBUSY) {
			usleep(LOCK_PAUSE_US);
			continue;
		}
		if (!image->read_only && (errno == EACCES || errno == EROFS || errno == EPERM) &&
		    !access(image->path, R_OK))
			device_error_set(error, "cannot open %s for writing: %m; use it read-only",
					 image->path);
		else
			device_error_set(error, "cannot open %s: %m", image->path);
		return false;
	}
	device_error_set(
		error,
		"%s is in use; end the run or program that has it open, unmount it, or use a copy",
		image->path);
	return false;
}

static bool measure_block_device(struct image *image, struct device_error *error)
{
	int sector_size, read_only;

	if (ioctl(image->fd, BLKGETSIZE64, &image->size) ||
	    ioctl(image->fd, BLKSSZGET, &sector_size) || ioctl(image->fd, BLKROGET, &read_only)) {
		device_error_set(error, "cannot query the block device %s: %m", image->path);
		return false;
	}
	if (read_only && !image->read_only) {
		device_error_set(error, "%s is write-protected; use it read-only", image->path);
		return false;
	}
	image->sector_size = sector_size;
	return true;
}

static bool measure_file(struct image *image, struct device_error *error)
{
	_Alignas(LARGE_SECTOR) char sector[SMALL_SECTOR];
	struct statfs file_system;
	struct stat status;

	if (fstat(image->fd, &status) || fstatfs(image->fd, &file_system)) {
		device_error_set(error, "cannot query %s: %m", image->path);
		return false;
	}
	image->size = status.st_size;
	image->in_memory = file_system.f_type == TMPFS_MAGIC || file_system.f_type == RAMFS_MAGIC;
	image->sector_size = SMALL_SECTOR;
	/* Direct I/O cannot be finer than the sectors of the drive that holds the file. */
	if (image->direct && pread(image->fd, sector, SMALL_SECTOR, SMALL_SECTOR) < 0 &&
	    errno == EINVAL)
		image->sector_size = LARGE_SECTOR;
	return true;
}

static bool prepare(struct image *image, struct device_error *error)
{
	if (image->direct && fcntl(image->fd, F_SETFL, O_DIRECT)) {
		device_error_set(error,
				 "the file system of %s has no direct I/O; pass --host-cache on",
				 image->path);
		return false;
	}
	if (!(image->block_device ? measure_block_device : measure_file)(image, error))
		return false;
	if (image->sector_size > LARGE_SECTOR) {
		device_error_set(error, "%s has sectors of %u bytes; the most is %u", image->path,
				 image->sector_size, LARGE_SECTOR);
		return false;
	}
	if (image->sector_size > SMALL_SECTOR)
		image->sector_size = LARGE_SECTOR;
	if (image->size < image->sector_size) {
		device_error_set(error, "%s is empty or truncated: it has %llu bytes", image->path,
				 (unsigned long long)image->size);
		return false;
	}
	image->size -= image->size % image->sector_size;
	return true;
}

bool image_open(struct image *image, const struct nvme_options *options, struct device_error *error)
{
	struct stat status;

	*image = (struct image){
		.path = options->path,
		.read_only = options->read_only,
		.direct = !options->host_cache,
		.sync_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
	};
	if (stat(image->path, &status)) {
		device_error_set(error, "cannot open %s: %m", image->path);
		return false;
	}
	image->block_device = S_ISBLK(status.st_mode);
	if (!image->block_device && !S_ISREG(status.st_mode)) {
		device_error_set(error, "%s is %s; a disk must be a file or a block device",
				 image->path,
				 S_ISDIR(status.st_mode) ? "a directory" : "a special file");
		return false;
	}
	if (!open_when_free(image, error))
		return false;
	if (prepare(image, error))
		return true;
	close(image->fd);
	return false;
}

bool image_allow_snapshots(struct image *image, struct device_error *error)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", image->fd);
	/* The page cache could lag behind direct writes. */
	image->reading_fd = open(path, O_RDONLY | O_CLOEXEC | (image->direct ? O_DIRECT : 0));
	if (image->reading_fd >= 0 && (image->changes = changes_create(image->size)))
		return true;
	device_error_set(error, "cannot prepare %s for snapshots: %m", image->path);
	return false;
}
