// SPDX-License-Identifier: GPL-2.0
/* Finds a disk's hash tree, and puts dm-verity over it. */
#include "enclave/init/verity.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "enclave/init/device_mapper.h"
#include "enclave/init/end.h"
#include "enclave/init/hex.h"
#include "enclave/init/verity_superblock.h"

#define EXT4_BLOCK_COUNT 0x404
#define EXT4_LOG_BLOCK_KIB 0x418

static bool read_superblock(int fd, uint64_t offset, struct verity_superblock *superblock)
{
	return pread(fd, superblock, sizeof(*superblock), offset) == sizeof(*superblock) &&
	       verity_has_magic(superblock);
}

/* Only a guess, which is nonsense for other disks. */
static uint64_t end_of_ext4(int fd)
{
	uint32_t blocks, log_kib;

	if (pread(fd, &blocks, sizeof(blocks), EXT4_BLOCK_COUNT) != sizeof(blocks) ||
	    pread(fd, &log_kib, sizeof(log_kib), EXT4_LOG_BLOCK_KIB) != sizeof(log_kib))
		return 0;
	return (uint64_t)blocks << (10 + log_kib % 8);
}

/* Returns the offset, or 0. */
static uint64_t look_from_end(int fd, size_t hash_size, struct verity_superblock *superblock)
{
	for (uint32_t block_size = 4096; block_size >= 512; block_size /= 2) {
		uint64_t offset =
			verity_offset_from_end(lseek(fd, 0, SEEK_END), block_size, hash_size);

		if (read_superblock(fd, offset, superblock))
			return offset;
	}
	return 0;
}

/* Returns its offset. */
static uint64_t find_superblock(const struct disk_description *disk, int fd,
				struct verity_superblock *superblock)
{
	uint64_t offset = disk->verity.offset;

	if (offset && !read_superblock(fd, offset, superblock))
		fail("cannot verify %s: it has no verity superblock at offset %" PRIu64, disk->name,
		     offset);
	if (offset || read_superblock(fd, offset = end_of_ext4(fd), superblock) ||
	    (offset = look_from_end(fd, disk->verity.hash_size, superblock)))
		return offset;
	fail("cannot verify %s: found no hash tree in it; give its place with %s", disk->name,
	     disk->at ? "verity-offset=BYTES" : "--verity-offset");
}

/* So that a wrong hash is not reported as a damaged file system. */
static void read_first_block(const struct disk_description *disk, const char *mapping)
{
	char path[64], byte;
	int fd;

	snprintf(path, sizeof(path), MAPPER_FOLDER "%s", mapping);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && read(fd, &byte, 1) < 0 && errno == EIO)
		fail("%s does not match its root hash: the hash is another image's, or the image was changed",
		     disk->name);
	close(fd);
}

void verity_open(const struct disk_description *disk, const char *device, const char *mapping)
{
	const struct launch_verity *verity = &disk->verity;
	int fd = open(device, O_RDONLY | O_CLOEXEC);
	off_t size = lseek(fd, 0, SEEK_END);
	struct verity_superblock tree;
	char root_hash[2 * sizeof(verity->root_hash) + 1], salt[2 * sizeof(tree.salt) + 1];
	struct mapping table = { .name = mapping, .target = "verity", .read_only = true };
	const char *problem;
	uint64_t offset;

	if (size < 0)
		fail("cannot read %s: %m", disk->name);
	offset = find_superblock(disk, fd, &tree);
	close(fd);
	problem = verity_check(&tree, offset, size, verity->hash_size);
	if (problem)
		fail("cannot verify %s: %s", disk->name, problem);

	table.sectors = tree.data_blocks * (tree.data_block_size / MAPPER_SECTOR);
	/* The last option hashes small reads where they complete, which spares a task switch. */
	if (mapper_create(&table,
			  "1 %s %s %u %u %" PRIu64 " %" PRIu64 " %s %s %s 1 try_verify_in_tasklet",
			  device, device, tree.data_block_size, tree.hash_block_size,
			  tree.data_blocks, offset / tree.hash_block_size + 1, tree.algorithm,
			  to_hex(root_hash, verity->root_hash, verity->hash_size),
			  tree.salt_size ? to_hex(salt, tree.salt, tree.salt_size) : "-"))
		fail("cannot verify %s: dm-verity does not take its hash tree: %m", disk->name);
	read_first_block(disk, mapping);
}

/* It looks only where no file's contents can be. */
void verity_check_absent(const struct disk_description *disk, const char *device)
{
	int fd = open(device, O_RDONLY | O_CLOEXEC);
	struct verity_superblock tree;

	if (disk->key ? look_from_end(fd, 32, &tree) : read_superblock(fd, end_of_ext4(fd), &tree))
		fail("%s has a hash tree, which writing would break; %s", disk->name,
		     disk->at ? "add verity=HASH or ro to its --disk" :
				"pass --verity HASH or --read-only");
	close(fd);
}
