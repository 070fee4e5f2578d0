// SPDX-License-Identifier: GPL-2.0
/*
 * agent: serves one client at the door, as ../protocol.h describes. A second thread does the job,
 * which may wait for a disk that this one has to feed.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "enclave/init/door/agent/command.h"
#include "enclave/init/door/agent/now.h"
#include "enclave/init/door/agent/outcome.h"
#include "enclave/init/door/agent/plumbing.h"
#include "enclave/init/door/agent/readings.h"
#include "enclave/init/door/agent/tracers.h"

/* A client counts as gone after so long a silence: before its request; */
#define REQUEST_MS 30000
/* while a disk or a tracer waits for it, and so may the program; */
#define HOLDING_MS 10000
/* and while output waits for it, once the program has ended. */
#define CLOSING_MS 1000

enum {
	POLL_WIRE = STREAM_POLLS,
	POLL_JOB,
	POLL_CLOSING,
	POLL_COUNT
};

static struct session session;
static struct streams streams, streams_at_start;
static struct wire wire;
static struct text_list allowed_commands;
static struct frame first_frame;
static int job_done;

static const struct door_orders *read_orders(void)
{
	struct door_orders *orders;
	char *rest, *name, *value;
	struct stat file;

	if (fstat(DOOR_ORDERS_FD, &file) || !(orders = malloc(file.st_size)) ||
	    pread(DOOR_ORDERS_FD, orders, file.st_size, 0) != file.st_size)
		return NULL;
	session.user = (struct user){ orders->uid, orders->gid, (gid_t *)(orders + 1),
				      orders->group_count, NULL };
	rest = (char *)(session.user.groups + orders->group_count);
	while (name = rest, value = entry_take(&rest, (char *)orders + file.st_size)) {
		if (!list_add_item(strcmp(name, "command") ? &session.variables : &allowed_commands,
				   &value, sizeof(value)))
			return NULL;
	}
	return orders;
}

static bool greet(const struct door_orders *orders)
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	char run[40] = "", hello[sizeof(run) + sizeof(orders->instance) + 32];

	if (file) {
		fscanf(file, "%39s", run);
		fclose(file);
	}
	wire.out.end = stpcpy(wire.out.bytes, AGENT_GREETING) - wire.out.bytes;
	return wire_put(&wire, FRAME_HELLO, 0, hello,
			sprintf(hello, "run=%s%cinstance=%s", run, '\0', orders->instance) + 1);
}

static struct pollfd watch_wire(void)
{
	return (struct pollfd){ .fd = wire.is_broken ? -1 : wire.fd,
				.events = POLLIN | (queue_size(&wire.out) ? POLLOUT : 0) };
}

static bool await_request(void)
{
	long deadline = now_ms() + REQUEST_MS;

	while (wire_flush(&wire), wire_receive(&wire), !wire_take(&wire, &first_frame)) {
		struct pollfd fds[] = { watch_wire(), { DOOR_CLOSING_FD, POLLIN, 0 } };

		if (wire.is_broken || poll(fds, 2, MAX(deadline - now_ms(), 0)) < 1 ||
		    fds[1].revents)
			return false;
	}
	return first_frame.header.kind == FRAME_START;
}

/*
 * A disk fails when the first thread closes its socket, or dies. A copy in this thread, or in its
 * child before the exec, would keep the socket open while they wait for that very disk.
 */
static void let_go_of_streams(struct session *session)
{
	(void)session;
	if (unshare(CLONE_FILES))
		fail("cannot start the job: %m");
	streams_close(&streams_at_start);
}

static void do_request(struct session *session)
{
	if (session->request.job == JOB_LOGS)
		attempt(readings_logs, session);
	else if (session->request.job == JOB_SURVEY)
		attempt(readings_survey, session);
	else
		command_run(session);
}

static void *do_job(void *unused)
{
	if (attempt(let_go_of_streams, &session))
		do_request(&session);
	eventfd_write(job_done, 1);
	return unused;
}

static void prepare_job(struct session *session)
{
	size_t size = first_frame.header.size;
	char *entries = malloc(size + 1);
	const char *problem;

	if (!entries)
		fail("cannot take the request: %m");
	problem =
		request_parse(&session->request, memcpy(entries, first_frame.bytes, size), size) ?:
			request_check(&session->request, &allowed_commands);
	if (problem)
		fail("%s", problem);
	plumbing_lay(session, &streams);
	streams_at_start = streams;
}

static bool start_job(void)
{
	pthread_t thread;

	if (!attempt(prepare_job, &session))
		return false;
	if (pthread_create(&thread, NULL, do_job, NULL)) {
		outcome = (struct outcome){ STATUS_RUNTIME_FAILURE,
					    "the enclave has no room for another thread" };
		return false;
	}
	/* The disks' writes pass through this thread, so its allocations must not wait for them. */
	prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
	return true;
}

/* How long the client may be silent as things stand, or -1. */
static int patience_ms(bool is_closing)
{
	if (wire.is_broken)
		return -1;
	return is_closing && streams_await_reader(&streams) ? CLOSING_MS : HOLDING_MS;
}

static bool holds_up_others(bool is_closing)
{
	return (is_closing && streams_await_reader(&streams)) || streams_await_disk(&streams) ||
	       tracers_hold_others();
}

/* Until the job is done, and the client has its outcome or has gone. */
static void serve(bool is_working)
{
	struct pollfd fds[POLL_COUNT] = { 0 };
	bool is_closing = false, has_told = false;
	long silent_since = now_ms();

	for (;;) {
		int patience;

		if (fds[POLL_WIRE].revents && wire_receive(&wire))
			silent_since = now_ms();
		streams_hear(&streams);
		wire_flush(&wire);
		streams_move(&streams, fds, !is_working);
		if (!is_working && !has_told && streams_are_drained(&streams))
			has_told =
				wire_put(&wire, FRAME_EXIT, 0, &outcome, 1 + strlen(outcome.line));
		wire_flush(&wire);
		/* The disks fail at once, the terminal hangs up, and the job ends. */
		if (wire.is_broken)
			streams_abandon(&streams);
		if (!is_working && (wire.is_broken || (has_told && !queue_size(&wire.out))))
			return;

		streams_watch(&streams, fds);
		fds[POLL_WIRE] = watch_wire();
		fds[POLL_JOB] = (struct pollfd){ is_working ? job_done : -1, POLLIN, 0 };
		fds[POLL_CLOSING] = (struct pollfd){ is_closing ? -1 : DOOR_CLOSING_FD, POLLIN, 0 };
		/* What is left to drain gives no sign of its end. */
		if (!is_working && !streams_await_reader(&streams))
			continue;
		patience = patience_ms(is_closing);
		if (!poll(fds, POLL_COUNT,
			  patience < 0 ? -1 : MAX(silent_since + patience - now_ms(), 0))) {
			wire.is_broken = holds_up_others(is_closing);
			silent_since = now_ms();
			continue;
		}
		if (fds[POLL_CLOSING].revents)
			silent_since = now_ms();
		is_working &= !fds[POLL_JOB].revents;
		if (fds[POLL_CLOSING].revents) {
			is_closing = true;
			close(streams.signals);
			streams.signals = -1;
		}
	}
}

int main(void)
{
	const struct door_orders *orders;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (int fd = STDERR_FILENO + 1; fd < DOOR_FD_COUNT; fd++)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	job_done = eventfd(0, EFD_CLOEXEC);
	streams_init(&streams, &wire);
	if (job_done < 0 || fchdir(DOOR_ROOT_FD) || chroot(".") || fchdir(DOOR_WORKDIR_FD) ||
	    !wire_init(&wire, DOOR_CONNECTION_FD) || !(orders = read_orders()) || !greet(orders) ||
	    !await_request())
		return EXIT_FAILURE;
	serve(start_job());
	return EXIT_SUCCESS;
}
