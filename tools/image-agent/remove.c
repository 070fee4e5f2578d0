// SPDX-License-Identifier: GPL-2.0
/* Removes files from an image. It needs no room there, so it also helps one that is full. */
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent.h"

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	(void)file, (void)kind, (void)place;
	if (remove(path))
		fail_on(path);
	return 0;
}

/*
 * The path without links, but for its last name. It then means the same after a link on the way
 * has gone. NULL if there is nothing there, and that may be so.
 */
static char *check_path(char *path, bool recursive, bool may_be_missing)
{
	char *name = strrchr(path, '/'), *folder, *plain;
	struct stat file;

	if (lstat(path, &file)) {
		if (may_be_missing && errno == ENOENT)
			return NULL;
		fail_on(path);
	}
	if (S_ISDIR(file.st_mode) && !recursive)
		fail("%s is a folder; pass --recursive to remove it with all that it holds", path);
	*name++ = '\0';
	folder = realpath(*path ? path : "/", NULL);
	if (!folder || asprintf(&plain, "%s/%s", folder[1] ? folder : "", name) < 0)
		fail_on(name);
	return plain;
}

static int by_name_backwards(const void *one, const void *other)
{
	return strcmp(*(char *const *)other, *(char *const *)one);
}

void remove_paths(const char *flags, char **paths, int count)
{
	int found = 0;

	for (int i = 0; i < count; i++) {
		paths[found] = check_path(paths[i], strchr(flags, 'r'), strchr(flags, 'f'));
		found += !!paths[found];
	}
	/* What is in a folder goes before the folder. */
	qsort(paths, found, sizeof(*paths), by_name_backwards);
	for (int i = 0; i < found; i++) {
		if (i && !strcmp(paths[i], paths[i - 1]))
			continue;
		if (nftw(paths[i], remove_entry, PATH_MAX / 2, FTW_DEPTH | FTW_PHYS))
			fail_on(paths[i]);
	}
}
