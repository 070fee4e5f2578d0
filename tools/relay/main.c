// SPDX-License-Identifier: GPL-2.0
/*
 * rkt-io-relay relay NAME: joins the standard streams to a run's socket. This is `rkt-io relay`,
 * and in a container image, which has no Python, it is all of rkt-io.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "host/runs_folder.h"

#define PIECE_SIZE (256 << 10)

static int run;

static void __attribute__((noreturn, format(printf, 1, 2))) give_up(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("rkt-io: ", stderr);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

static void __attribute__((noreturn)) give_up_on(const char *name)
{
	if (errno == ENOENT || errno == ECONNREFUSED)
		give_up("you have no run called %s; `rkt-io-run --name` gives one a name", name);
	give_up("cannot reach the run %s: %m", name);
}

/* Root may name another user's folder in RKT_IO_RUNS. */
static void connect_to(const char *name)
{
	int folder = open(runs_folder(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct stat status;
	struct ucred peer;

	if (folder < 0 || fstat(folder, &status))
		give_up_on(name);
	if (status.st_mode & 077 ||
	    (status.st_uid != geteuid() && (geteuid() || runs_folder() != getenv("RKT_IO_RUNS"))))
		give_up("other users can reach %s, so its runs may be theirs", runs_folder());
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", folder, name);
	run = socket(AF_UNIX, SOCK_STREAM, 0);
	if (connect(run, (struct sockaddr *)&address, sizeof(address)) ||
	    getsockopt(run, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }))
		give_up_on(name);
	if (peer.uid != status.st_uid)
		give_up("%s belongs to another user", name);
}

/* A run that has hung up may have left its last words, so that must not end us with SIGPIPE. */
static void carry(int from, int to, char piece[PIECE_SIZE])
{
	for (ssize_t size; (size = read(from, piece, PIECE_SIZE)) > 0;) {
		for (ssize_t done = 0, written; done < size; done += written) {
			written = to == run ? send(to, piece + done, size - done, MSG_NOSIGNAL) :
					      write(to, piece + done, size - done);
			if (written < 0)
				return;
		}
	}
}

static void *carry_input(void *unused)
{
	static char piece[PIECE_SIZE];

	carry(STDIN_FILENO, run, piece);
	shutdown(run, SHUT_WR);
	return unused;
}

int main(int argc, char **argv)
{
	static char piece[PIECE_SIZE];
	pthread_t thread;

	if (argc != 3 || strcmp(argv[1], "relay") || strchr(argv[2], '/'))
		give_up("this is only `rkt-io relay NAME`; run other commands on your own machine, with --via");
	connect_to(argv[2]);
	if ((errno = pthread_create(&thread, NULL, carry_input, NULL)))
		give_up("cannot start a thread: %m");
	carry(run, STDOUT_FILENO, piece);
	return EXIT_SUCCESS;
}
