// SPDX-License-Identifier: GPL-2.0
/* Reads the text files that users write: UTF-8, with any line ends and with or without a mark. */
#include "loader/settings/files/text_file.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "host/report.h"
#include "loader/settings/files/inputs.h"

#define MAX_FILE_SIZE (1 << 20)
#define UTF8_MARK "\xef\xbb\xbf"

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

void text_file_read(struct buffer *text, const char *option, const char *path)
{
	int fd = input_open(path);

	if (fd < 0 || buffer_add_file(text, fd, MAX_FILE_SIZE)) {
		if (errno == EFBIG)
			report_fail("%s %s: it is over the limit of 1 MiB", option, path);
		report_fail("%s %s: %m", option, path);
	}
	close(fd);
	if (strlen(text->bytes) != text->size)
		report_fail("%s %s: this is not UTF-8 text; save it as UTF-8", option, path);
}

char *text_next_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");

	*rest = end + (starts_with(end, "\r\n") ? 2 : !!*end);
	*end = '\0';
	/* Files that were joined have a mark in the middle. */
	while (starts_with(line, UTF8_MARK))
		line += strlen(UTF8_MARK);
	return line;
}
