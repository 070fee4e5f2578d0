// SPDX-License-Identifier: GPL-2.0
/*
 * Waits for a child of init. Meanwhile it reaps orphans, and passes on the host's signals and the
 * size of its terminal.
 */
#include "enclave/init/supervise.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "enclave/init/control.h"
#include "enclave/init/end.h"
#include "enclave/init/files.h"
#include "enclave/policy.h"

static int child_signals;
static struct winsize window;
static int stop_signal = SIGTERM, reload_signal;
static bool is_stopping, is_killed;
static int watched_fd = -1;
static bool (*watcher)(bool is_killed);
static int served_fd = -1;
static void (*server)(void);

/* In place of the program's process ID. */
#define NOT_STARTED 0
#define ENDED (-1)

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

void supervise_set_signals(int stop, int reload)
{
	stop_signal = stop ?: SIGTERM;
	reload_signal = reload ?: enclave_is_production() ? 0 : SIGHUP;
}

void supervise_watch(int fd, bool (*look)(bool is_killed))
{
	watched_fd = fd;
	watcher = look;
}

void supervise_serve(int fd, void (*serve)(void))
{
	served_fd = fd;
	server = serve;
}

/*
 * What the program gets for a signal of the host's, or 0. Without a console the host can only ask
 * for an end or a reload. One that could send SIGSEGV or SIGFPE would run handlers that expect a
 * real fault.
 */
static int translate(int signal, bool from_terminal)
{
	bool has_console = enclave_has_console();

	switch (signal) {
	case SIGKILL:
		return SIGKILL;
	case SIGTERM:
		return stop_signal;
	case SIGINT:
		return has_console ? SIGINT : stop_signal;
	case SIGHUP:
		return !from_terminal ? reload_signal : has_console ? SIGHUP : 0;
	case SIGQUIT:
	case SIGUSR1:
	case SIGUSR2:
	case SIGTSTP:
		return has_console ? signal : 0;
	default:
		return 0;
	}
}

/* The others are commands to a service, such as to reload or to reopen its log. */
static bool asks_for_end(int signal, bool from_terminal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGQUIT || signal == SIGKILL ||
	       (signal == SIGHUP && from_terminal);
}

static void signal_foreground(int signal, pid_t program, int terminal)
{
	pid_t foreground = terminal < 0 ? 0 : tcgetpgrp(terminal);

	if (foreground <= 1)
		foreground = program;
	killpg(foreground, signal);
	/* A shell hears of a hang-up even while one of its jobs has the terminal. */
	if (signal == SIGHUP && getpgid(program) != foreground)
		kill(program, SIGHUP);
}

static void pass_signal(const struct console_event *untrusted, pid_t program, int terminal)
{
	bool from_terminal = untrusted->kind == CONSOLE_EVENT_KEY_SIGNAL;
	int signal = translate(untrusted->signal, from_terminal);

	if (!signal)
		return;
	is_killed |= untrusted->signal == SIGKILL;
	is_stopping |= untrusted->signal == SIGTERM || untrusted->signal == SIGINT;
	if (program == NOT_STARTED && asks_for_end(untrusted->signal, from_terminal))
		end(STATUS_SIGNALLED + untrusted->signal);
	else if (program > 0 && from_terminal)
		signal_foreground(signal, program, terminal);
	else if (program > 0)
		kill(program, signal);
}

/* Takes one event at most, so that a flood of them cannot keep init from reaping. */
static bool handle_event(pid_t program, int terminal)
{
	struct console_event untrusted;

	if (read(control_fd, &untrusted, sizeof(untrusted)) != sizeof(untrusted))
		return false;
	if (untrusted.kind == CONSOLE_EVENT_RESIZE) {
		window = (struct winsize){ .ws_row = untrusted.rows, .ws_col = untrusted.columns };
		ioctl(terminal, TIOCSWINSZ, &window);
	} else {
		pass_signal(&untrusted, program, terminal);
	}
	return true;
}

/*
 * Handles an event, or else waits for one, for the end of a child, or for `ms` unless that is -1.
 */
static void attend(pid_t program, int terminal, int ms)
{
	struct pollfd fds[] = {
		{ .fd = control_fd, .events = POLLIN },
		{ .fd = child_signals, .events = POLLIN },
		{ .fd = program > 0 ? watched_fd : -1, .events = POLLIN },
		{ .fd = program > 0 ? served_fd : -1, .events = POLLIN },
	};
	struct signalfd_siginfo ignored;

	if (!handle_event(program, terminal))
		poll(fds, 4, ms);
	if (fds[3].revents)
		server();
	if (program > 0 && watcher && watcher(is_killed) && reload_signal)
		kill(program, reload_signal);
	while (read(child_signals, &ignored, sizeof(ignored)) > 0)
		;
}

void supervise_catch_up(int terminal)
{
	ioctl(terminal, TIOCSWINSZ, &window);
	while (handle_event(NOT_STARTED, terminal))
		;
}

int supervise(pid_t child, int terminal, bool is_program)
{
	for (;;) {
		pid_t ended;
		int status;

		while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
			if (ended == child)
				return status;
		}
		attend(is_program ? child : NOT_STARTED, terminal, -1);
	}
}

long supervise_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool supervise_await_all(int ms)
{
	long deadline = supervise_now_ms() + ms, left;

	for (;;) {
		pid_t ended;

		while ((ended = waitpid(-1, NULL, WNOHANG | __WALL)) > 0)
			;
		left = deadline - supervise_now_ms();
		if (ended < 0 || is_killed || left <= 0)
			return ended < 0;
		attend(ENDED, -1, left);
	}
}

bool supervise_is_stopping(void)
{
	return is_stopping;
}

bool supervise_was_stopped(int status)
{
	return is_stopping && status == STATUS_SIGNALLED + stop_signal;
}

bool supervise_is_hurried(void)
{
	for (int left = CONSOLE_EVENT_SLOTS; left && handle_event(ENDED, -1); left--)
		;
	return is_killed;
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
