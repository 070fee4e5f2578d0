// SPDX-License-Identifier: GPL-2.0
/* Reads a superblock for the sake of good messages. The kernel makes the checks that matter. */
#include "enclave/init/superblock.h"

#include <endian.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "enclave/init/end.h"

#define SUPERBLOCK 1024
#define BLOCK_COUNT_LOW (SUPERBLOCK + 0x04)
#define LOG_BLOCK_KIB (SUPERBLOCK + 0x18)
#define MAGIC (SUPERBLOCK + 0x38)
#define INCOMPATIBLE_FEATURES (SUPERBLOCK + 0x60)
#define BLOCK_COUNT_HIGH (SUPERBLOCK + 0x150)

#define FEATURE_NEEDS_RECOVERY 0x04
#define FEATURE_64_BIT 0x80
#define MAX_LOG_BLOCK_KIB 6

/* Big-endian. */
#define XFS_BLOCK_SIZE 0x04
#define XFS_BLOCK_COUNT 0x08

/* Zeroing inode tables in the background would fill a sparse image, and take a CPU to do it. */
static const struct file_system ext4 = { "ext4", "noinit_itable", "EXT4-fs", "e2fsck" };
/* Two copies of one image have the same UUID. */
static const struct file_system xfs = { "xfs", "nouuid", "XFS", "xfs_repair" };

static unsigned char start[2 * SUPERBLOCK];

static uint64_t field(size_t offset)
{
	uint32_t value;

	memcpy(&value, start + offset, sizeof(value));
	return value;
}

static bool has(size_t offset, const char *magic)
{
	return !memcmp(start + offset, magic, strlen(magic));
}

static const struct file_system *identify(const struct disk_description *disk)
{
	if (has(0, "XFSB") && field(XFS_BLOCK_SIZE))
		return &xfs;
	if (has(MAGIC, "\x53\xef") && field(LOG_BLOCK_KIB) <= MAX_LOG_BLOCK_KIB)
		return &ext4;
	if (disk->key)
		fail("%s was unlocked, but holds no ext4 or xfs file system", disk->name);
	if (has(0, "LUKS\xba\xbe"))
		fail("%s is encrypted; %s", disk->name,
		     disk->at ? "add key-file=FILE to its --disk" : "pass --key-file");
	if (has(510, "\x55\xaa"))
		fail("%s is not an ext4 image: it has a boot sector or partition table; give the file system itself",
		     disk->name);
	fail("%s is not an ext4 image, nor xfs; make one with rkt-io image create", disk->name);
}

static void check_size(const struct disk_description *disk, unsigned long long blocks,
		       unsigned long long block_size, unsigned long long size)
{
	if (blocks > size / block_size)
		fail("%s is truncated: its file system needs %llu bytes, and has %llu", disk->name,
		     blocks * block_size, size);
}

static void check_ext4(const struct disk_description *disk, unsigned long long size)
{
	uint64_t blocks = field(BLOCK_COUNT_LOW);

	if (field(INCOMPATIBLE_FEATURES) & FEATURE_64_BIT)
		blocks |= field(BLOCK_COUNT_HIGH) << 32;
	check_size(disk, blocks, 1024 << field(LOG_BLOCK_KIB), size);
	if (disk->mode != LAUNCH_DISK_WRITABLE &&
	    field(INCOMPATIBLE_FEATURES) & FEATURE_NEEDS_RECOVERY)
		fail("%s was not unmounted, and its journal cannot be replayed read-only; use it once for writing, or run e2fsck",
		     disk->name);
}

const struct file_system *superblock_check(const struct disk_description *disk, const char *device)
{
	int read_only = disk->mode != LAUNCH_DISK_WRITABLE;
	int fd = open(device, O_RDONLY | O_CLOEXEC);
	const struct file_system *kind;
	unsigned long long size;

	memset(start, 0, sizeof(start));
	if (fd < 0 || ioctl(fd, BLKGETSIZE64, &size) || read(fd, start, sizeof(start)) < 0 ||
	    (read_only && ioctl(fd, BLKROSET, &read_only)))
		fail("cannot read %s: %m%s", disk->name,
		     read_only && disk->key ?
			     "; if it has integrity tags and was not unmounted, use it once for writing" :
			     "");
	close(fd);

	kind = identify(disk);
	if (kind == &ext4)
		check_ext4(disk, size);
	else
		check_size(disk, be64toh(field(XFS_BLOCK_COUNT) | field(XFS_BLOCK_COUNT + 4) << 32),
			   be32toh(field(XFS_BLOCK_SIZE)), size);
	return kind;
}
