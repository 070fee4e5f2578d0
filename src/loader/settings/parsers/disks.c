// SPDX-License-Identifier: GPL-2.0
/* Parses the settings of a disk. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/values.h"
#include "loader/settings/disks.h"
#include "loader/settings/parsers/parsers.h"

/* Leaves out empty and "." parts, so that equal paths are equal text. */
const char *parse_mount_point(const struct assignment *assignment)
{
	static const char expected[] = "expected an absolute path without ..";
	const char *path = assignment->text;
	struct buffer plain = { 0 };

	if (*path != '/')
		return expected;
	while (*(path += strspn(path, "/"))) {
		size_t size = strcspn(path, "/");

		if (size == 2 && !strncmp(path, "..", size))
			return expected;
		if (size != 1 || *path != '.')
			buffer_add(&plain, path - 1, size + 1);
		path += size;
	}
	*(const char **)assignment->field = plain.bytes ?: "/";
	return NULL;
}

/* On the command line it may also name a file, which is read once all settings are checked. */
const char *parse_root_hash(const struct assignment *assignment)
{
	struct disk_options *disk = assignment->holder;
	const char *text = assignment->text + strspn(assignment->text, BLANKS);
	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	if ((digits == 64 || digits == 128) && !text[digits + strspn(text + digits, BLANKS)]) {
		disk->root_hash_file = NULL;
		disk->verity.hash_size = digits / 2;
		for (size_t i = 0; i < disk->verity.hash_size; i++)
			sscanf(text + 2 * i, "%2hhx", &disk->verity.root_hash[i]);
		return NULL;
	}
	if (assignment->is_from_configuration)
		return "expected " ROOT_HASH_FORM;
	if (access(assignment->text, F_OK))
		return "expected " ROOT_HASH_FORM ", or a file that holds one";
	disk->root_hash_file = assignment->text;
	return NULL;
}

const char *parse_offset(const struct assignment *assignment)
{
	uint64_t offset;

	if (!parse_size(assignment->text, &offset) || offset % 512 ||
	    (!offset && !assignment->is_from_configuration))
		return "expected an offset in bytes, a multiple of 512";
	*(__u64 *)assignment->field = offset;
	return NULL;
}

const char *parse_sector_size(const struct assignment *assignment)
{
	uint64_t size;

	if (!parse_size(assignment->text, &size) || size < 512 || size > 4096 || size & (size - 1))
		return "expected 512, 1024, 2048 or 4096";
	*(__u64 *)assignment->field = size;
	return NULL;
}

const char *parse_file_size(const struct assignment *assignment)
{
	uint64_t size;

	if (!parse_size(assignment->text, &size) || size < 1 << 20)
		return "create= takes a size of 1M or more, such as 20G";
	*(uint64_t *)assignment->field = size;
	return NULL;
}
