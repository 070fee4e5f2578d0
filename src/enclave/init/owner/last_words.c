// SPDX-License-Identifier: GPL-2.0
/* Collects the status, init's own lines, and the end of the program's output. */
#include "enclave/init/owner/last_words.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "enclave/init/control.h"
#include "enclave/init/end.h"
#include "enclave/init/supervise.h"

static int history = -1;

void last_words_keep_output(void)
{
	history = ioctl(control_fd, CONTROL_OPEN_HISTORY);
	if (history < 0)
		fail("report-output: cannot keep the program's output: %m");
}

static void gather_cause(struct anchor_last_words *words, const char message[LAUNCH_MESSAGE_SIZE])
{
	size_t size = 0;

	for (const char *line = message;
	     line < message + LAUNCH_MESSAGE_SIZE && *line && size < sizeof(words->cause);
	     line += strlen(line) + 1)
		size += snprintf(words->cause + size, sizeof(words->cause) - size, "%s%s",
				 size ? "; " : "", line);
}

/* A line whose start is gone is left out, unless it is the only one. */
static void gather_output(struct anchor_last_words *words)
{
	char text[sizeof(words->output)], *start = text, *newline;
	bool is_cut = lseek(history, -(off_t)sizeof(text), SEEK_END) > 0;
	ssize_t size = read(history, text, sizeof(text));

	words->has_output = true;
	if (size <= 0)
		return;
	if (is_cut && (newline = memchr(text, '\n', size - 1)))
		start = newline + 1;
	memcpy(words->output, start, text + size - start);
}

void last_words_gather(struct anchor_last_words *words, const struct launch_result *result)
{
	if (!end_status() || supervise_was_stopped(end_status()))
		return;
	words->status = end_status();
	gather_cause(words, result->message);
	if (history >= 0)
		gather_output(words);
}
