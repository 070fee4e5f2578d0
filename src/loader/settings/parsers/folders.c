// SPDX-License-Identifier: GPL-2.0
/* Parses -v. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "abi/folders.h"
#include "loader/settings/options.h"
#include "loader/settings/parsers/parsers.h"

/* HOSTDIR may have colons too, so DIR starts at the last that a slash follows. */
static char *find_separator(char *text)
{
	char *last = NULL;

	while ((text = strstr(text, ":/")))
		last = text++;
	return last;
}

const char *parse_folder(const struct assignment *assignment)
{
	char *source = text_format("%s", assignment->text), *place = find_separator(source);
	struct options *options = assignment->holder;
	const char *at, *problem;
	struct stat status;
	char *mode;

	if (!place || place == source)
		return "expected HOSTDIR:DIR or HOSTDIR:DIR:ro, where DIR is an absolute path";
	*place++ = '\0';
	mode = place;
	strsep(&mode, ":");
	if (mode && strcmp(mode, "ro") && strcmp(mode, "rw"))
		return "only ro or rw may follow DIR";
	problem = parse_mount_point(&(struct assignment){ .text = place, .field = &at });
	if (problem)
		return problem;
	if (!strcmp(at, "/"))
		return "a folder of the host cannot be the root";
	if (stat(source, &status))
		return problem_text("%s: %s", source, strerror(errno));
	if (!S_ISDIR(status.st_mode))
		return problem_text("%s is not a folder; share the folder that it is in", source);
	if (options->host_folders.count == FOLDERS_MOST)
		return problem_text("a run can have %d such folders", FOLDERS_MOST);
	list_append(&options->host_folders, &source, sizeof(source));
	*(char **)assignment->field = text_format(
		"%c%s", mode && !strcmp(mode, "ro") ? FOLDER_READ_ONLY : FOLDER_WRITABLE, at);
	return NULL;
}
