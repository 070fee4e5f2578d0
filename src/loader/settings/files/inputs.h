/* SPDX-License-Identifier: GPL-2.0 */
/* Remembers the files that settings were read from, so that no output replaces one. */
#ifndef LOADER_SETTINGS_FILES_INPUTS_H
#define LOADER_SETTINGS_FILES_INPUTS_H

#include <stdbool.h>
#include <sys/stat.h>

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Opens it for reading, or gives -1 and errno. */
int input_open(const char *path);

/* Never true of a terminal or a pipe, where writing replaces nothing. */
bool input_was_opened(const struct stat *file);

#endif
