// SPDX-License-Identifier: GPL-2.0
/* Passes the loader's signals on to the program. */
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "loader/console/channel.h"
#include "loader/debug/debugger.h"
#include "loader/enclave.h"

#define SIGNALS_TO_KILL 3
/* How long unmounting may take after the kill, before one more signal cuts it short. */
#define GRACE_SECONDS 10

static const int handled_signals[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH,
};

static sigset_t handled, ignored_at_start;
static atomic_uint requests_to_end;

static void post(struct console_event event)
{
	console.events[console.event_count % CONSOLE_EVENT_SLOTS] = event;
	shared_store(console.event_count, console.event_count + 1);
	console_changed();
}

static void post_signal(enum console_event_kind kind, int signal)
{
	post((struct console_event){ .kind = kind, .signal = signal });
}

static void post_size(void)
{
	struct console_event event = { .kind = CONSOLE_EVENT_RESIZE };

	if (terminal_size(&event))
		post(event);
}

static time_t seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static void request_end(enum console_event_kind kind, int signal)
{
	static time_t killed_at;

	if (++requests_to_end < SIGNALS_TO_KILL) {
		post_signal(kind, signal);
	} else if (requests_to_end == SIGNALS_TO_KILL) {
		killed_at = seconds();
		post_signal(CONSOLE_EVENT_SIGNAL, SIGKILL);
	} else if (seconds() - killed_at > GRACE_SECONDS) {
		enclave_fail("the enclave did not stop in %d s; check its disks with e2fsck",
			     GRACE_SECONDS);
	}
}

static void handle(int signal, bool typed)
{
	enum console_event_kind kind = typed ? CONSOLE_EVENT_KEY_SIGNAL : CONSOLE_EVENT_SIGNAL;
	/* To a shell or an editor, ^C and ^Z are ordinary commands. */
	bool is_command = typed && shared_load(console.terminal.in.wanted);

	if (signal == SIGINT && debugger_interrupt())
		return;
	/* Under nohup, or in the background of a script. */
	if (sigismember(&ignored_at_start, signal) && (typed || signal == SIGHUP))
		return;
	if (signal == SIGWINCH || signal == SIGCONT)
		post_size();
	else if (signal == SIGTSTP && !is_command)
		terminal_suspend();
	else if ((signal == SIGINT || signal == SIGTERM || signal == SIGHUP) && !is_command)
		request_end(kind, signal);
	else
		post_signal(kind, signal);
}

static void *run(void *unused)
{
	for (;;) {
		siginfo_t info;
		int signal = sigwaitinfo(&handled, &info);

		if (signal > 0)
			handle(signal, info.si_code == SI_KERNEL &&
					       (signal == SIGINT || signal == SIGQUIT ||
						signal == SIGTSTP));
	}
	return unused;
}

void signals_start(void)
{
	for (size_t i = 0; i < sizeof(handled_signals) / sizeof(*handled_signals); i++) {
		struct sigaction action;

		sigaddset(&handled, handled_signals[i]);
		if (!sigaction(handled_signals[i], NULL, &action) && action.sa_handler == SIG_IGN)
			sigaddset(&ignored_at_start, handled_signals[i]);
	}
	pthread_sigmask(SIG_BLOCK, &handled, NULL);
	post_size();
	console_start_thread(run, NULL);
}

bool signals_asked_to_end(void)
{
	return requests_to_end;
}
