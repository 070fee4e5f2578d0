// SPDX-License-Identifier: GPL-2.0
/* Root hashes and offsets, as typed or from the files that lie beside an image. */
#include "loader/verity.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "loader/report.h"
#include "loader/values.h"

#define BLANKS " \t\r\n"
#define MAX_FILE_SIZE 4096

static bool read_small_file(const char *path, struct buffer *text)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool done = fd >= 0 && !buffer_add_file(text, fd, MAX_FILE_SIZE);

	close(fd);
	return done;
}

static bool parse_hash(const char *text, struct launch_verity *verity)
{
	size_t digits = strspn(text += strspn(text, BLANKS), "0123456789abcdefABCDEF");

	if ((digits != 64 && digits != 128) || text[digits + strspn(text + digits, BLANKS)])
		return false;
	verity->hash_size = digits / 2;
	for (size_t i = 0; i < verity->hash_size; i++)
		sscanf(text + 2 * i, "%2hhx", &verity->root_hash[i]);
	return true;
}

const char *verity_set_hash(struct launch_verity *verity, const char *value)
{
	struct buffer file = { 0 };
	bool found = parse_hash(value, verity) ||
		     (read_small_file(value, &file) && parse_hash(file.bytes, verity));

	buffer_wipe(&file);
	return found ? NULL :
		       "expected a root hash of 64 or 128 hexadecimal digits, or a file that holds one";
}

const char *verity_set_offset(struct launch_verity *verity, const char *value)
{
	uint64_t offset;

	if (!parse_size(value, &offset) || !offset || offset % 512)
		return "expected the hash tree's offset in bytes, a multiple of 512";
	verity->offset = offset;
	return NULL;
}

/* sgx-lkl-disk leaves such a file. */
static void read_offset_file(struct disk_options *disk)
{
	struct buffer file = { 0 };
	const char *problem;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s.hashoffset", disk->source);
	if (read_small_file(path, &file) &&
	    (problem = verity_set_offset(&disk->verity, file.bytes)))
		report_fail("%s: %s", path, problem);
	buffer_wipe(&file);
}

void verity_finish(struct options *options)
{
	for (unsigned int i = 0; i < options->disk_count; i++) {
		struct disk_options *disk = &options->disks[i];

		if (disk->verity.offset && !disk->verity.hash_size)
			report_fail("%s has a verity offset, but no root hash; add %s",
				    disk->source, i ? "verity=HASH" : "--verity HASH");
		if (disk->verity.hash_size && !disk->verity.offset)
			read_offset_file(disk);
		if (disk->verity.hash_size && disk->mode == LAUNCH_DISK_WRITABLE)
			disk->mode = LAUNCH_DISK_READ_ONLY;
	}
}
