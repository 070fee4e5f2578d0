// SPDX-License-Identifier: GPL-2.0
/* Reaps children, and passes on the host's signals and window size. */
#include "enclave/init/supervise.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "enclave/init/control.h"
#include "enclave/init/end.h"
#include "enclave/init/files.h"
#include "enclave/policy.h"

static int child_signals;
static struct winsize window;

void supervise_init(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	child_signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	/* This lets a new process group take the terminal. */
	sigaddset(&signals, SIGTTOU);
	if (child_signals < 0 || sigprocmask(SIG_BLOCK, &signals, NULL) || setsid() < 0)
		fail("cannot set up init: %m");
}

/* A host that could send SIGSEGV or SIGFPE would run handlers that expect a real fault. */
static bool host_may_send(int signal)
{
	return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM ||
	       signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGTSTP || signal == SIGKILL;
}

/* Without a console, the host can only ask the program to end. */
static int without_console(int signal)
{
	if (signal == SIGHUP || signal == SIGINT || signal == SIGTERM)
		return SIGTERM;
	return signal == SIGKILL ? SIGKILL : 0;
}

static void pass_signal(const struct console_event *event, pid_t program, int terminal)
{
	pid_t foreground = terminal < 0 ? 0 : tcgetpgrp(terminal);

	if (!program && event->signal != SIGTSTP)
		end(STATUS_SIGNALLED + event->signal);
	else if (program && event->kind == CONSOLE_EVENT_SIGNAL)
		kill(program, event->signal);
	else if (program)
		killpg(foreground > 1 ? foreground : program, event->signal);
}

/* Takes one event at most, so that a flood of them cannot keep init from reaping. */
static bool handle_event(pid_t program, int terminal)
{
	struct console_event untrusted;

	if (read(control_fd, &untrusted, sizeof(untrusted)) != sizeof(untrusted))
		return false;
	if (!enclave_has_console())
		untrusted.signal = without_console(untrusted.signal);
	if (untrusted.kind == CONSOLE_EVENT_RESIZE) {
		window = (struct winsize){ .ws_row = untrusted.rows, .ws_col = untrusted.columns };
		ioctl(terminal, TIOCSWINSZ, &window);
	} else if (host_may_send(untrusted.signal)) {
		pass_signal(&untrusted, program, terminal);
	}
	return true;
}

void supervise_catch_up(int terminal)
{
	ioctl(terminal, TIOCSWINSZ, &window);
	while (handle_event(0, terminal))
		;
}

int supervise(pid_t child, int terminal, bool is_program)
{
	struct pollfd fds[] = {
		{ .fd = control_fd, .events = POLLIN },
		{ .fd = child_signals, .events = POLLIN },
	};

	for (;;) {
		struct signalfd_siginfo ignored;
		pid_t ended;
		int status;

		while (read(child_signals, &ignored, sizeof(ignored)) > 0)
			;
		while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
			if (ended == child)
				return status;
		}
		if (!handle_event(is_program ? child : 0, terminal))
			poll(fds, 2, -1);
	}
}

int exit_status(int status)
{
	return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

unsigned long long memory_kills(void)
{
	return read_number("/proc/vmstat", "oom_kill ");
}

/* A shell passes on the status of a command that was killed. */
bool killed_for_memory(int status)
{
	return exit_status(status) == STATUS_SIGNALLED + SIGKILL && memory_kills();
}
