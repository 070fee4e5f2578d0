// SPDX-License-Identifier: GPL-2.0
/* Takes a name, as a socket in a folder that only this user can enter. */
#include "loader/named/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "host/report.h"
#include "host/runs_folder.h"

static struct sockaddr_un address = { .sun_family = AF_UNIX };
static int folder, listener;

static void open_folder(const char *path)
{
	struct stat status;

	if ((mkdir(path, 0700) && errno != EEXIST) ||
	    (folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0 ||
	    fstat(folder, &status))
		report_fail("--name: cannot use the folder %s: %m; name another in RKT_IO_RUNS",
			    path);
	if (status.st_uid != geteuid() || status.st_mode & 077)
		report_fail(
			"--name: other users can reach %s; give it to yourself with mode 700, or name another folder in RKT_IO_RUNS",
			path);
}

/* A run that was killed leaves its socket behind. */
static void remove_if_stale(const char *name, const char *path)
{
	int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct stat status;

	if (!lstat(address.sun_path, &status)) {
		if (!S_ISSOCK(status.st_mode))
			report_fail("--name %s: %s/%s is in the way", name, path, name);
		if (!connect(probe, (struct sockaddr *)&address, sizeof(address)) ||
		    errno == EAGAIN)
			report_fail("--name %s: another run has that name; see `rkt-io ps`", name);
		if (errno == ECONNREFUSED)
			unlink(address.sun_path);
	}
	close(probe);
}

static void give_name_up(void)
{
	unlink(address.sun_path);
}

static void close_in_child(void)
{
	close(listener);
	close(folder);
}

int listener_open(const char *name)
{
	const char *path = runs_folder();

	open_folder(path);
	/* The folder's own path might not fit. */
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", folder, name);
	/* Between bind() and listen(), a socket would look stale. */
	if (flock(folder, LOCK_EX))
		report_fail("--name: cannot lock %s: %m", path);
	remove_if_stale(name, path);
	listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    chmod(address.sun_path, 0600) || listen(listener, SOMAXCONN))
		report_fail("--name %s: cannot listen in %s: %m", name, path);
	flock(folder, LOCK_UN);
	report_at_end(give_name_up);
	pthread_atfork(NULL, NULL, close_in_child);
	return listener;
}
