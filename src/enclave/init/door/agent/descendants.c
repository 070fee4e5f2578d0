// SPDX-License-Identifier: GPL-2.0
/* Waits for the command, and leaves none of its processes behind. */
#include "enclave/init/door/agent/descendants.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "enclave/init/door/agent/now.h"
#include "enclave/init/end.h"

/* For a debugger to take its breakpoints out, or an editor to save. */
#define GRACE_MS 1000
#define LOOK_MS 10

static int child_signals = -1, tasks;

void descendants_adopt(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	tasks = open("/proc/self/task", O_PATH | O_CLOEXEC);
	if (tasks < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) ||
	    (child_signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
		fail("cannot prepare to watch the command: %m");
}

static void forget_child_signals(void)
{
	while (read(child_signals, &(struct signalfd_siginfo){ 0 },
		    sizeof(struct signalfd_siginfo)) > 0)
		;
}

int descendants_await(pid_t command, int signals)
{
	struct pollfd fds[] = { { child_signals, POLLIN, 0 }, { signals, POLLIN, 0 } };

	for (;;) {
		unsigned char signal;
		pid_t ended;
		int status;

		forget_child_signals();
		while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
			if (ended == command && !WIFSTOPPED(status))
				return WIFEXITED(status) ? WEXITSTATUS(status) :
							   STATUS_SIGNALLED + WTERMSIG(status);
		}
		if (poll(fds, 2, -1) < 1 || !fds[1].revents)
			continue;
		if (read(signals, &signal, 1) < 1)
			fail("the program has ended");
		/* To its group, as a terminal's keys go. */
		killpg(command, signal);
	}
}

/* Only our thread reaps, so none of these numbers can have passed to another process. */
static void signal_children_of(pid_t thread, int signal)
{
	char path[32];
	FILE *children;
	int child;

	snprintf(path, sizeof(path), "%d/children", thread);
	children = fdopen(openat(tasks, path, O_RDONLY | O_CLOEXEC), "r");
	while (children && fscanf(children, "%d", &child) == 1) {
		/* A group that a child leads is all ours too. */
		if (killpg(child, signal) || getpgid(child) != child)
			kill(child, signal);
	}
	if (children)
		fclose(children);
}

/* The command is this thread's child, and orphans go to the first. */
static void signal_children(int signal)
{
	signal_children_of(gettid(), signal);
	signal_children_of(getpid(), signal);
}

static bool has_children(void)
{
	pid_t ended;

	forget_child_signals();
	while ((ended = waitpid(-1, NULL, WNOHANG | __WALL)) > 0)
		;
	return !ended;
}

void descendants_end(void)
{
	long deadline = now_ms() + GRACE_MS;

	if (child_signals < 0 || !has_children())
		return;
	signal_children(SIGHUP);
	signal_children(SIGCONT);
	while (has_children()) {
		if (now_ms() >= deadline)
			signal_children(SIGKILL);
		poll(&(struct pollfd){ child_signals, POLLIN, 0 }, 1, LOOK_MS);
	}
}
