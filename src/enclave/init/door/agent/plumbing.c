// SPDX-License-Identifier: GPL-2.0
/* Connects the streams to the job. Only our ends are made not to block. */
#include "enclave/init/door/agent/plumbing.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "enclave/init/end.h"

static int needed(int result)
{
	if (result < 0)
		fail("cannot connect the command's streams: %m");
	return result;
}

static int ours(int fd)
{
	needed(fcntl(fd, F_SETFL, O_NONBLOCK));
	return fd;
}

static int copy_of(int fd)
{
	return needed(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

static void connect_stream(struct streams *streams, unsigned int number, int sink, int source)
{
	if (!streams_connect(streams, number, sink, source))
		needed(-1);
}

static void lay_pipes(struct session *session, struct streams *streams)
{
	for (unsigned int number = STREAM_INPUT; number <= STREAM_ERRORS; number++) {
		bool is_input = number == STREAM_INPUT;
		int ends[2];

		needed(pipe2(ends, O_CLOEXEC));
		session->ends[number] = ends[!is_input];
		connect_stream(streams, number, is_input ? ours(ends[1]) : -1,
			       is_input ? -1 : ours(ends[0]));
	}
}

static void lay_terminal(struct session *session, struct streams *streams)
{
	int terminal = needed(open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
	unsigned int number;

	streams->terminal = terminal;
	needed(ioctl(terminal, TIOCSPTLCK, &(int){ 0 }));
	needed(ioctl(terminal, TIOCGPTN, &number));
	needed(ioctl(terminal, TIOCSWINSZ, &session->request.window));
	snprintf(session->terminal, sizeof(session->terminal), "/dev/pts/%u", number);
	connect_stream(streams, STREAM_INPUT, copy_of(terminal), -1);
	connect_stream(streams, STREAM_OUTPUT, -1, copy_of(terminal));
}

static void lay_disk(struct session *session, struct streams *streams, unsigned int number)
{
	int ends[2], size = WINDOW_OF(number);

	needed(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
	needed(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)));
	session->ends[number] = ends[1];
	connect_stream(streams, number, ours(ends[0]), copy_of(ends[0]));
}

void plumbing_lay(struct session *session, struct streams *streams)
{
	int signals[2];

	needed(pipe2(signals, O_CLOEXEC));
	session->signals = signals[0];
	streams->signals = ours(signals[1]);
	(session->request.has_terminal ? lay_terminal : lay_pipes)(session, streams);
	for (unsigned int i = 0; i < session->request.disk_count; i++)
		lay_disk(session, streams, STREAM_FIRST_DISK + i);
}
