// SPDX-License-Identifier: GPL-2.0
/* Passes the loader's signals on to the program, and kills it if they insist. */
#include "loader/console/signals.h"

#include <signal.h>
#include <stdatomic.h>

#include "host/monotonic.h"
#include "loader/console/channel.h"
#include "loader/debug/debugger.h"
#include "loader/outcome.h"

/* So many requests to end kill the program, if each comes this soon after the one before. */
#define REQUESTS_TO_KILL 3
#define REPEAT_SECONDS 5
/* How long unmounting may take after the kill, before one more signal cuts it short. */
#define GRACE_SECONDS 10
/* A run that lasts longer than this after a request has not ended because of it. */
#define STOPPING_SECONDS 120

static const int handled_signals[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH,
};

static sigset_t handled, ignored_at_start;
static bool takes_reloads = true, takes_hang_ups = true;
/* By monotonic_ms(), or 0. */
static _Atomic uint64_t requested_at, killed_at;

static void post(struct console_event event)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	console.events[console.event_count % CONSOLE_EVENT_SLOTS] = event;
	shared_store(console.event_count, console.event_count + 1);
	pthread_mutex_unlock(&lock);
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

static bool is_within(uint64_t seconds, uint64_t moment)
{
	return moment && monotonic_ms() - moment <= seconds * 1000;
}

static void request_end(enum console_event_kind kind, int signal)
{
	static unsigned int requests;

	requests = is_within(REPEAT_SECONDS, requested_at) ? requests + 1 : 1;
	requested_at = monotonic_ms();
	if (killed_at) {
		if (!is_within(GRACE_SECONDS, killed_at))
			enclave_fail(
				"the enclave did not stop in %d s; check its disks with `rkt-io image check`",
				GRACE_SECONDS);
	} else if (requests < REQUESTS_TO_KILL) {
		post_signal(kind, signal);
		if (requests == REQUESTS_TO_KILL - 1)
			console_say("asked twice to stop; once more within %d s kills the program",
				    REPEAT_SECONDS);
	} else {
		/* Said first, since the run may be over a moment after the kill. */
		console_say("asked %d times to stop; killing the program", REQUESTS_TO_KILL);
		killed_at = monotonic_ms();
		post_signal(CONSOLE_EVENT_SIGNAL, SIGKILL);
	}
}

/*
 * SIGHUP has two meanings. A shell passes a hang-up on with kill(), so only the terminal can tell.
 */
static void pass_sighup(void)
{
	if (terminal_has_hung_up()) {
		if (takes_hang_ups)
			post_signal(CONSOLE_EVENT_KEY_SIGNAL, SIGHUP);
	} else if (takes_reloads) {
		post_signal(CONSOLE_EVENT_SIGNAL, SIGHUP);
	} else {
		console_say("SIGHUP is ignored: the bundle was signed without a reload-signal");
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
	else if (signal == SIGHUP)
		pass_sighup();
	else if ((signal == SIGINT || signal == SIGTERM) && !is_command)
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

void signals_stop_program(bool kills)
{
	if (kills)
		killed_at = monotonic_ms();
	else
		requested_at = monotonic_ms();
	post_signal(CONSOLE_EVENT_SIGNAL, kills ? SIGKILL : SIGTERM);
}

bool signals_asked_to_end(void)
{
	return killed_at || is_within(STOPPING_SECONDS, requested_at);
}

void console_limit_sighup(bool reloads, bool hang_ups)
{
	takes_reloads = reloads;
	takes_hang_ups = hang_ups;
}

bool signals_are_hurried(void)
{
	return killed_at;
}
