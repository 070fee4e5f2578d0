// SPDX-License-Identifier: GPL-2.0
/* The program's variables, from -e and --env-file. */
#include "loader/environment.h"

#include <fcntl.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "loader/report.h"

#define MAX_FILE_SIZE (1 << 20)
#define UTF8_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

const char *environment_add(struct buffer *list, const char *setting)
{
	size_t name_size = strcspn(setting, "=");
	struct buffer joined = { 0 };
	const char *value;

	if (!name_size)
		return "the name is missing; write NAME=VALUE";
	if (strcspn(setting, " \t") < name_size || memmem(setting, name_size, NO_BREAK_SPACE, 2))
		return "the name has a space in it; write NAME=VALUE";
	if (setting[name_size]) {
		buffer_add_text(list, setting);
	} else if ((value = getenv(setting))) {
		buffer_add(&joined, setting, name_size);
		buffer_add(&joined, "=", 1);
		buffer_add(&joined, value, strlen(value));
		buffer_add_text(list, joined.bytes);
	}
	return NULL;
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* Windows PowerShell's `>` writes UTF-16. */
static void convert_from_utf16(struct buffer *file, const char *path)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	struct buffer converted = { 0 };
	char *from = file->bytes;
	size_t left = file->size;

	while (left) {
		char piece[256], *to = piece;
		size_t room = sizeof(piece), before = left;

		if (converter != (iconv_t)-1)
			iconv(converter, &from, &left, &to, &room);
		if (left == before)
			report_fail("--env-file %s: cannot read it as UTF-16; save it as UTF-8",
				    path);
		buffer_add(&converted, piece, to - piece);
	}
	iconv_close(converter);
	buffer_wipe(file);
	*file = converted;
}

/* Cuts off the first line, which ends with LF, CRLF or CR. */
static char *next_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");

	*rest = end + (starts_with(end, "\r\n") ? 2 : !!*end);
	*end = '\0';
	return line;
}

void environment_add_file(struct buffer *list, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct buffer file = { 0 };
	char *rest;

	if (fd < 0 || buffer_add_file(&file, fd, MAX_FILE_SIZE))
		report_fail("--env-file %s: %m", path);
	close(fd);
	if (starts_with(file.bytes, "\xff\xfe") || starts_with(file.bytes, "\xfe\xff"))
		convert_from_utf16(&file, path);
	if (strlen(file.bytes) != file.size)
		report_fail("--env-file %s: this is not a text file; save it as UTF-8", path);

	rest = file.bytes;
	for (unsigned int number = 1; *rest; number++) {
		char *line = next_line(&rest);
		const char *problem;

		/* Files that were joined have a byte order mark in the middle. */
		while (starts_with(line, UTF8_MARK))
			line += strlen(UTF8_MARK);
		line += strspn(line, " \t");
		if (!*line || *line == '#')
			continue;
		/* The value may be a secret, so the message leaves it out. */
		problem = environment_add(list, line);
		if (problem)
			report_fail("--env-file %s: line %u, \"%.*s\": %s", path, number,
				    (int)strcspn(line, "="), line, problem);
	}
}
