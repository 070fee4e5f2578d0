// SPDX-License-Identifier: GPL-2.0
/*
 * Accepts clients, and repeats the SYN for each until the program answers.
 *
 * Each port of the program has a gate, which few clients pass at a time. The others stay in the
 * backlog of the host's socket. Linux answers a SYN only while its own backlog has room, but with
 * several under way that room may be gone when an ACK comes, which is then dropped unseen. So a
 * SYN without an answer narrows the gate to one, and the latest ACKs are repeated ahead of it.
 */
#include "loader/devices/user/tcp/clients.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/monotonic.h"
#include "loader/devices/user/filter.h"
#include "loader/devices/user/tcp/inward.h"
#include "loader/devices/user/tcp/opening.h"
#include "loader/devices/user/tcp/outward.h"

#define REPEAT_EVERY_MS 20
/* For a program that has yet to listen. */
#define START_PATIENCE_MS 10000
/* For one whose backlog is full: about as long as Linux's own connect() tries. */
#define PATIENCE_MS 120000
#define MAX_WIDTH 16
#define STAY_NARROW_MS 2000
#define REMEMBERED (4 * MAX_WIDTH)

struct listener {
	struct source source;
	int fd;
	struct gate *gate;
	bool has_clients;
	STAILQ_ENTRY(listener) link; /* in its gate's, while it has clients */
};

struct caller {
	struct connection *connection;
	uint64_t since;
	bool has_called, called_alone, has_reset;
};

struct gate {
	struct tcp_end end;
	STAILQ_HEAD(, listener) wanted_by;
	struct caller callers[MAX_WIDTH]; /* the oldest first */
	unsigned int count, width;
	uint64_t repeat_at, narrow_until;
	struct tcp_end passed[REMEMBERED];
	unsigned int passed_count;
	/*
	 * At first a reset only means that the program is still starting. Once it has listened, or
	 * a client has waited in vain, resets are passed on.
	 */
	bool refusal_counts;
	struct place in_busy; /* while it has callers, or none can be accepted */
};

static struct places busy = TAILQ_HEAD_INITIALIZER(busy);

static void tend_gates(uint64_t now);
static struct timer timer = { .expired = tend_gates };

static void come_back(struct gate *gate, uint64_t time)
{
	gate->repeat_at = time;
	place_take(&busy, &gate->in_busy);
	events_expire_by(&timer, time);
}

/* As the program sees it. Clients of different sockets or loopback addresses may share a port. */
static bool name_client(struct ends *ends, const union socket_address *from)
{
	struct tcp_end *peer = &ends->peer;
	bool four = from->any.sa_family == AF_INET;

	peer->address = address_from_socket(&from->any);
	if (address_is_in(&peer->address, filter_host_loopback(peer->address.version)))
		memcpy(peer->address.bytes,
		       user_addresses(opening.network, peer->address.version)->gateway.bytes,
		       address_size(&peer->address));
	peer->port = ntohs(four ? from->four.sin_port : from->six.sin6_port);
	for (unsigned int tries = 0; tries <= UINT16_MAX; tries++, peer->port++) {
		if (peer->port && !connection_find(ends))
			return true;
	}
	return false;
}

static void add_caller(struct gate *gate, int fd, const union socket_address *from, uint64_t now)
{
	struct ends ends = { .enclave = gate->end };
	struct connection *connection;

	if (!name_client(&ends, from)) {
		close(fd);
		return;
	}
	if (address_equal(&ends.peer.address,
			  &user_addresses(opening.network, gate->end.address.version)->gateway))
		connection_prepare_for_loopback(fd);
	connection = connection_new(fd, &ends, PHASE_CALLING_PROGRAM);
	connection->gate = gate;
	if (opening.adopt(connection))
		gate->callers[gate->count++] =
			(struct caller){ .connection = connection, .since = now };
	else
		connection_free(connection);
}

static void accept_clients(struct gate *gate, uint64_t now)
{
	struct listener *listener;

	while (gate->count < gate->width && (listener = STAILQ_FIRST(&gate->wanted_by))) {
		union socket_address from;
		socklen_t size = sizeof(from);
		int fd = accept4(listener->fd, &from.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0 && errno != EAGAIN) {
			opening_note_failure(errno);
			if (!gate->count)
				come_back(gate, now + REPEAT_EVERY_MS);
			return;
		}
		STAILQ_REMOVE_HEAD(&gate->wanted_by, link);
		listener->has_clients = fd >= 0;
		if (fd >= 0) {
			STAILQ_INSERT_TAIL(&gate->wanted_by, listener, link);
			add_caller(gate, fd, &from, now);
		}
	}
}

static void call_program(struct gate *gate, uint64_t now)
{
	accept_clients(gate, now);
	for (unsigned int i = 0; i < MIN(gate->count, gate->width); i++) {
		struct caller *caller = &gate->callers[i];

		if (caller->has_called)
			continue;
		caller->has_called = true;
		caller->called_alone = gate->width == 1;
		opening_send_syn(caller->connection);
		if (!i)
			come_back(gate, now + REPEAT_EVERY_MS);
	}
}

static void listener_ready(struct source *source, uint32_t events)
{
	struct listener *listener = (struct listener *)source;

	(void)events;
	if (!listener->has_clients)
		STAILQ_INSERT_TAIL(&listener->gate->wanted_by, listener, link);
	listener->has_clients = true;
	call_program(listener->gate, monotonic_ms());
}

static void let_go(struct gate *gate, struct caller *caller, uint64_t now)
{
	if (caller->connection->phase != PHASE_OPEN)
		connection_free(caller->connection);
	memmove(caller, caller + 1, (gate->callers + --gate->count - caller) * sizeof(*caller));
	if (caller == gate->callers && gate->count)
		come_back(gate, now + REPEAT_EVERY_MS);
	gate->refusal_counts = true;
	call_program(gate, now);
}

static void acknowledge(struct connection *connection)
{
	struct segment ack = outward_acknowledge(connection, connection->our_syn + 1);

	tell_enclave(&connection->ends, &ack);
	inward_go_back(connection);
}

static void narrow(struct gate *gate, uint64_t now)
{
	gate->width = 1;
	/* A program that is still starting has shown nothing about its backlog. */
	gate->narrow_until = gate->passed_count ? now + STAY_NARROW_MS : 0;
	for (unsigned int i = 0; i < gate->count; i++)
		gate->callers[i].has_called = false;
}

static void acknowledge_again(const struct gate *gate)
{
	for (unsigned int i = 0; i < REMEMBERED; i++) {
		struct ends ends = { gate->end,
				     gate->passed[(gate->passed_count + i) % REMEMBERED] };
		struct connection *connection = connection_find(&ends);

		if (connection && connection->phase == PHASE_OPEN && !connection->is_established)
			acknowledge(connection);
	}
}

static void tend(struct gate *gate, uint64_t now)
{
	if (now < gate->repeat_at) {
		come_back(gate, gate->repeat_at);
		return;
	}
	if (gate->count)
		narrow(gate, now);
	acknowledge_again(gate);
	if (now < gate->narrow_until)
		come_back(gate, now + REPEAT_EVERY_MS);
	if (gate->count && now - gate->callers->since >= PATIENCE_MS)
		let_go(gate, gate->callers, now);
	else
		call_program(gate, now);
}

static void tend_gates(uint64_t now)
{
	struct places due = TAILQ_HEAD_INITIALIZER(due);
	struct place *place;

	TAILQ_CONCAT(&due, &busy, link);
	while ((place = TAILQ_FIRST(&due))) {
		place_leave(&due, place);
		tend((struct gate *)((char *)place - offsetof(struct gate, in_busy)), now);
	}
}

static void pass(struct gate *gate, struct caller *caller, const struct segment *syn, uint64_t now)
{
	struct connection *connection = caller->connection;

	/* An answer without options is a SYN cookie: the backlog is smaller than the gate. */
	if (!syn->scales && !caller->called_alone)
		return;
	if (syn->scales && now >= gate->narrow_until)
		gate->width = MIN(gate->width + 1, MAX_WIDTH);
	opening_take_syn(connection, syn);
	connection->phase = PHASE_OPEN;
	acknowledge(connection);
	gate->passed[gate->passed_count++ % REMEMBERED] = connection->ends.peer;
	tally->has_served = true;
	let_go(gate, caller, now);
}

void clients_take_answer(struct connection *connection, const struct segment *segment)
{
	struct gate *gate = connection->gate;
	struct caller *caller = gate->callers;
	uint64_t now = monotonic_ms();

	while (caller->connection != connection)
		caller++;
	if (!(segment->flags & TH_ACK))
		return;
	if (segment->acknowledged != connection->in.first) {
		/* That is an older connection. Once it is reset, the next SYN gets in. */
		if (segment->flags & TH_RST)
			return;
		tell_enclave(
			&connection->ends,
			&(struct segment){ .sequence = segment->acknowledged, .flags = TH_RST });
		if (!caller->has_reset)
			opening_send_syn(connection);
		caller->has_reset = true;
	} else if (segment->flags & TH_RST) {
		if (gate->refusal_counts || now - caller->since >= START_PATIENCE_MS)
			let_go(gate, caller, now);
	} else if (segment->flags & TH_SYN) {
		pass(gate, caller, segment, now);
	}
}

static struct gate *gate_of(const struct published_port *port)
{
	static struct gate *gates[2][UINT16_MAX + 1];
	struct gate **gate = &gates[port->host.version == 6][port->port];

	if (!*gate && (*gate = calloc(1, sizeof(**gate)))) {
		struct tcp_end *end = &(*gate)->end;

		end->address = user_addresses(opening.network, port->host.version)->enclave;
		end->address.prefix = 8 * address_size(&end->address);
		end->port = port->port;
		(*gate)->width = 1;
		STAILQ_INIT(&(*gate)->wanted_by);
	}
	return *gate;
}

static bool start_listening(struct listener *listener, const struct published_port *port)
{
	static const int on = 1;
	union socket_address where;
	int fd = listener->fd;

	connection_prepare_socket(fd);
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (port->host.version == 6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof(on));
	/* The host cuts the backlog to its own limit. */
	return !bind(fd, &where.any, address_to_socket(&where, &port->host, port->host_port)) &&
	       !listen(fd, INT_MAX) && events_watch(fd, &listener->source, 0, EPOLLIN | EPOLLET);
}

int clients_listen(const struct published_port *port)
{
	struct gate *gate = gate_of(port);
	struct listener *listener = gate ? malloc(sizeof(*listener)) : NULL;
	int error;

	if (!listener)
		return -1;
	*listener = (struct listener){
		.source.ready = listener_ready,
		.fd = socket(address_family(&port->host),
			     SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		.gate = gate,
	};
	if (listener->fd >= 0 && start_listening(listener, port))
		return listener->fd;
	error = errno;
	if (listener->fd >= 0)
		close(listener->fd);
	free(listener);
	errno = error;
	return -1;
}
