// SPDX-License-Identifier: GPL-2.0
/* Writes the program's recent output, or the kernel's counters, to the client. */
#include "enclave/init/door/agent/readings.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "enclave/init/end.h"

static char piece[16 << 10];

/* A pipe that blocks takes all of it, unless the client has gone. */
static void put(const struct session *session, const void *bytes, size_t size)
{
	if (write(session->ends[STREAM_OUTPUT], bytes, size) != (ssize_t)size)
		fail("cannot write to the client: %m");
}

/* Up to `end`, or all that there is. A line whose start is gone is left out, unless it is long. */
static void copy_history(const struct session *session, off_t *position, off_t end, bool is_cut)
{
	while (*position < end) {
		ssize_t size = read(DOOR_HISTORY_FD, piece, sizeof(piece));
		char *start = piece, *newline;

		if (size < 0 && errno == EOVERFLOW) {
			*position = lseek(DOOR_HISTORY_FD, -HISTORY_SIZE, SEEK_END);
			dprintf(session->ends[STREAM_ERRORS],
				"rkt-io: warning: the program wrote faster than this is read, so some output is missing\n");
			is_cut = true;
			continue;
		}
		if (size <= 0)
			return;
		*position += size;
		if (is_cut && (newline = memchr(piece, '\n', size)))
			start = newline + 1;
		is_cut = false;
		put(session, start, piece + size - start);
	}
}

void readings_logs(struct session *session)
{
	struct pollfd fds[] = { { DOOR_HISTORY_FD, POLLIN, 0 }, { session->signals, POLLIN, 0 } };
	bool is_last = !session->request.follows;
	off_t end = lseek(DOOR_HISTORY_FD, 0, SEEK_END);
	off_t position = lseek(DOOR_HISTORY_FD, -HISTORY_SIZE, SEEK_END);

	copy_history(session, &position, end, position > 0);
	while (!is_last) {
		poll(fds, 2, -1);
		is_last = fds[1].revents;
		copy_history(session, &position, position + HISTORY_SIZE, false);
	}
}

void readings_survey(struct session *session)
{
	static const char *const paths[] = { "/proc/meminfo", "/proc/loadavg", "/proc/diskstats",
					     "/proc/net/dev" };

	for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++) {
		int fd = open(paths[i], O_RDONLY | O_CLOEXEC);
		ssize_t size;

		put(session, paths[i], strlen(paths[i]) + 1);
		while ((size = read(fd, piece, sizeof(piece))) > 0)
			put(session, piece, size);
		if (size)
			fail("cannot read %s: %m", paths[i]);
		put(session, "", 1);
		close(fd);
	}
}
