// SPDX-License-Identifier: GPL-2.0
/* Moves bytes between a client's socket and a line of the door, without looking at them. */
#include "loader/named/lines.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/monotonic.h"
#include "host/report.h"
#include "loader/console/channel.h"
#include "loader/named/requests.h"
#include "loader/wake.h"

/* A connection that has just ended may take so long to free its line. */
#define PATIENCE_MS 3000
#define FINISH_MS 1000
#define LOOK_MS 2

struct line {
	struct door_line *shared;
	int doorbell;
	atomic_bool has_client;
	__u64 number, in_head, out_tail;
};

static struct host_door *door;
static struct line lines[DOOR_LINES];
static atomic_bool has_ended;

const struct host_door *lines_create(void)
{
	int memory = memfd_create("rkt-io-door", MFD_CLOEXEC);

	if (memory < 0 || ftruncate(memory, sizeof(*door)) ||
	    (door = mmap(NULL, sizeof(*door), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)) ==
		    MAP_FAILED)
		report_fail("--name: cannot make room for clients: %m");
	for (unsigned int i = 0; i < DOOR_LINES; i++) {
		lines[i].shared = &door->lines[i];
		lines[i].doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (lines[i].doorbell < 0)
			report_fail("--name: cannot make room for clients: %m");
	}
	return door;
}

long lines_notify(unsigned long line)
{
	if (!door || line >= DOOR_LINES)
		return -EINVAL;
	/* Saves the enclave from notifying again while the thread is on its way. */
	shared_store(lines[line].shared->awaited, 0);
	eventfd_write(lines[line].doorbell, 1);
	return 0;
}

static void tell_enclave(void)
{
	__atomic_add_fetch(&door->changes, 1, __ATOMIC_SEQ_CST);
	wake_any_cpu();
}

static bool is_closed(const struct line *line)
{
	return shared_load(line->shared->closed) == line->number;
}

static struct line *take_free_line(void)
{
	for (struct line *line = lines; line < lines + DOOR_LINES; line++) {
		if (atomic_exchange(&line->has_client, true))
			continue;
		if (is_closed(line))
			return line;
		line->has_client = false;
	}
	return NULL;
}

static void open_line(struct line *line)
{
	struct door_line *shared = line->shared;

	line->in_head = line->out_tail = 0;
	shared->in_head = shared->in_tail = shared->out_head = shared->out_tail = 0;
	shared_store(shared->opened, ++line->number);
	tell_enclave();
}

static size_t room(const struct line *line)
{
	return DOOR_RING_SIZE -
	       MIN(line->in_head - shared_load(line->shared->in_tail), DOOR_RING_SIZE);
}

static size_t unsent(const struct line *line)
{
	return MIN(shared_load(line->shared->out_head) - line->out_tail, DOOR_RING_SIZE);
}

/* These two return false if the client has gone. */
static bool take_from_client(struct line *line, int client)
{
	size_t start = line->in_head % DOOR_RING_SIZE, free = room(line);
	ssize_t size;

	if (!free)
		return true;
	size = recv(client, line->shared->in + start, MIN(free, DOOR_RING_SIZE - start),
		    MSG_DONTWAIT);
	if (size <= 0)
		return size && errno == EAGAIN;
	line->in_head += size;
	shared_store(line->shared->in_head, line->in_head);
	tell_enclave();
	return true;
}

static bool give_to_client(struct line *line, int client)
{
	__u64 tail = line->out_tail;
	size_t start = tail % DOOR_RING_SIZE, waiting = unsent(line);
	ssize_t size;

	if (!waiting)
		return true;
	size = send(client, line->shared->out + start, MIN(waiting, DOOR_RING_SIZE - start),
		    MSG_DONTWAIT | MSG_NOSIGNAL);
	if (size < 0)
		return errno == EAGAIN;
	line->out_tail += size;
	shared_store(line->shared->out_tail, line->out_tail);
	/* The enclave waits only at a full ring. */
	if (shared_load(line->shared->out_head) - tail >= DOOR_RING_SIZE)
		tell_enclave();
	return true;
}

static void relay(struct line *line, int client)
{
	struct pollfd fds[] = { { .fd = client }, { .fd = line->doorbell, .events = POLLIN } };

	for (;;) {
		bool is_over;

		/* Before we look, so that the enclave rings for all that comes later. */
		shared_store(line->shared->awaited,
			     DOOR_AWAITS_BYTES | (room(line) ? 0 : DOOR_AWAITS_ROOM));
		is_over = is_closed(line) || has_ended;
		if (!give_to_client(line, client) || (is_over && !unsent(line)))
			return;
		fds[0].events = (room(line) ? POLLIN : 0) | (unsent(line) ? POLLOUT : 0);
		poll(fds, 2, -1);
		/* We look again before we sleep, so the enclave need not leave to tell us. */
		shared_store(line->shared->awaited, 0);
		if (fds[1].revents)
			eventfd_read(line->doorbell, &(eventfd_t){ 0 });
		if (fds[0].revents & POLLIN ? !take_from_client(line, client) :
					      fds[0].revents & (POLLHUP | POLLERR))
			return;
	}
}

void lines_relay(int client)
{
	uint64_t start = monotonic_ms();
	struct line *line;

	while (!(line = take_free_line())) {
		if (request_is_abandoned(client, LOOK_MS))
			return;
		if (monotonic_ms() - start > PATIENCE_MS) {
			request_refuse(client, "%d clients are inside already", DOOR_LINES);
			return;
		}
	}
	if (request_accept(client)) {
		open_line(line);
		relay(line, client);
		shared_store(line->shared->hung_up, line->number);
		tell_enclave();
	}
	line->has_client = false;
}

void lines_finish(void)
{
	uint64_t start = monotonic_ms();

	has_ended = true;
	for (unsigned int i = 0; door && i < DOOR_LINES; i++) {
		lines_notify(i);
		while (lines[i].has_client && monotonic_ms() - start < FINISH_MS)
			usleep(LOOK_MS * 1000);
	}
}
