// SPDX-License-Identifier: GPL-2.0
/* Reads a superblock for the sake of good messages. The kernel makes the checks that matter. */
#include "enclave/init/ext4.h"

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

static void check_kind(const struct disk_description *disk)
{
	if (has(MAGIC, "\x53\xef") && field(LOG_BLOCK_KIB) <= MAX_LOG_BLOCK_KIB)
		return;
	if (disk->key)
		fail("%s was unlocked, but holds no ext4 file system", disk->name);
	if (has(0, "LUKS\xba\xbe"))
		fail("%s is encrypted; %s", disk->name,
		     disk->at ? "add key-file=FILE to its --disk" : "pass --key-file");
	if (has(510, "\x55\xaa"))
		fail("%s is not an ext4 image: it has a boot sector or partition table; give the file system itself",
		     disk->name);
	fail("%s is not an ext4 image; make one with mke2fs -t ext4", disk->name);
}

void ext4_check(const struct disk_description *disk, const char *device)
{
	int read_only = disk->mode != LAUNCH_DISK_WRITABLE;
	int fd = open(device, O_RDONLY | O_CLOEXEC);
	unsigned long long size, blocks;
	unsigned int block_shift;

	memset(start, 0, sizeof(start));
	if (fd < 0 || ioctl(fd, BLKGETSIZE64, &size) || read(fd, start, sizeof(start)) < 0 ||
	    (read_only && ioctl(fd, BLKROSET, &read_only)))
		fail("cannot read %s: %m", disk->name);
	close(fd);
	check_kind(disk);

	block_shift = 10 + field(LOG_BLOCK_KIB);
	blocks = field(BLOCK_COUNT_LOW);
	if (field(INCOMPATIBLE_FEATURES) & FEATURE_64_BIT)
		blocks |= field(BLOCK_COUNT_HIGH) << 32;
	if (blocks > size >> block_shift)
		fail("%s is truncated: its file system needs %llu bytes, and has %llu", disk->name,
		     blocks << block_shift, size);
	if (read_only && field(INCOMPATIBLE_FEATURES) & FEATURE_NEEDS_RECOVERY)
		fail("%s was not unmounted, and its journal cannot be replayed read-only; use it once for writing, or run e2fsck",
		     disk->name);
}
