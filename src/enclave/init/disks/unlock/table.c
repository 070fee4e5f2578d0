// SPDX-License-Identifier: GPL-2.0
/*
 * Maps an unlocked disk: as a fresh one, or by dm-crypt, over dm-integrity if its sectors have
 * tags.
 *
 * Their tables hold only our own text and numbers. The header's flags, such as the one for
 * discards, are ignored.
 */
#include "enclave/init/disks/unlock/table.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "enclave/init/disks/device_mapper.h"
#include "enclave/init/disks/luks.h"
#include "enclave/init/disks/superblock.h"
#include "enclave/init/disks/unlock/refuse.h"
#include "enclave/init/hex.h"

/*
 * The start of dm-integrity's superblock. The kernel checks it, and the tags do not depend on it.
 */
struct integrity_superblock {
	char magic[8];
	uint8_t geometry[8];
	uint64_t data_sectors;
};

static void __attribute__((noreturn)) refuse_for_kernel(const char *problem)
{
	if (errno == ENOMEM)
		refuse_for_library(-ENOMEM);
	refuse("%s: %m; --verbose shows why", problem);
}

/*
 * Writes go through the journal, so that a sector and its tag change together. Without it, a crash
 * could leave a sector unreadable whose earlier contents had been synced. Returns the size.
 */
static uint64_t map_tags(const struct volume *volume, const char *name)
{
	struct mapping mapping = { name, "integrity", 0, volume->read_only };
	struct integrity_superblock untrusted;
	int fd = open(volume->device, O_RDONLY);

	/* The kernel would take zeroes as an order to format the disk. */
	if (pread(fd, &untrusted, sizeof(untrusted), volume->offset * MAPPER_SECTOR) !=
		    sizeof(untrusted) ||
	    memcmp(untrusted.magic, "integrt", sizeof(untrusted.magic)))
		refuse("its dm-integrity superblock is missing");
	close(fd);
	mapping.sectors = untrusted.data_sectors;
	if (mapper_create(&mapping, "%s %" PRIu64 " %u J 1 block_size:%u", volume->device,
			  volume->offset, volume->suite->tag_size, volume->sector_size))
		refuse_for_kernel("it is truncated, or its dm-integrity superblock is damaged");
	return mapping.sectors;
}

static void map_fresh(const struct volume *volume)
{
	struct mapping mapping = { volume->mapping, "fresh", volume->sectors, volume->read_only };
	char key[2 * SUITE_MAX_KEY_SIZE + 1];
	int error = mapper_create(&mapping, "%s %s %" PRIu64,
				  to_hex(key, volume->key, volume->key_size), volume->device,
				  volume->offset);

	explicit_bzero(key, sizeof(key));
	switch (error ? errno : 0) {
	case 0:
		return;
	case EBADMSG:
		printf("it was altered or damaged on the host; restore it from a copy, or run " REPAIR_COMMAND
		       " to go back to what is whole");
		exit(LUKS_STATUS_ALTERED);
	case ENODATA:
		printf("its superblocks are gone; restore it from a copy");
		exit(LUKS_STATUS_ALTERED);
	case ERANGE:
		printf("it is truncated");
		exit(LUKS_STATUS_ALTERED);
	case EPROTONOSUPPORT:
		refuse("its format is that of a later release of rkt-io");
	case ENOPKG:
		refuse("a fresh disk needs a processor with AES-NI");
	case ENOTBLK:
		refuse("a fresh disk cannot lie under a hash tree");
	default:
		refuse_for_kernel("it cannot be opened");
	}
}

static void map_crypt(const struct volume *volume)
{
	struct mapping mapping = { volume->mapping, "crypt", volume->sectors, volume->read_only };
	char tags_path[64], tags_option[32] = "", key[2 * SUITE_MAX_KEY_SIZE + 1];
	unsigned int tag_size = volume->suite->tag_size;
	int error;

	if (tag_size) {
		snprintf(tags_path, sizeof(tags_path), MAPPER_FOLDER "%s" LUKS_TAGS_SUFFIX,
			 volume->mapping);
		snprintf(tags_option, sizeof(tags_option), "integrity:%u:aead", tag_size);
		mapping.sectors = map_tags(volume, tags_path + strlen(MAPPER_FOLDER));
	}
	/* A request is encrypted by the task that submits it, and decrypted where it completes. */
	error = mapper_create(
		&mapping,
		"%s %s 0 %s %" PRIu64 " %d no_read_workqueue no_write_workqueue sector_size:%u %s",
		volume->suite->kernel_name, to_hex(key, volume->key, volume->key_size),
		tag_size ? tags_path : volume->device, tag_size ? 0 : volume->offset,
		tag_size ? 4 : 3, volume->sector_size, tags_option);
	explicit_bzero(key, sizeof(key));
	if (error)
		refuse_for_kernel("dm-crypt does not take its cipher and layout");
}

void volume_map(const struct volume *volume)
{
	if (volume->suite->kernel_name)
		map_crypt(volume);
	else
		map_fresh(volume);
}
