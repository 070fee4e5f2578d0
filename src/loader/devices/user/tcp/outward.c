// SPDX-License-Identifier: GPL-2.0
/* Writes the program's data from the card's buffers straight to the socket, and acknowledges it. */
#include "loader/devices/user/tcp/outward.h"

#include <errno.h>

#include "host/monotonic.h"

/* An ACK that is put off leaves at the end of the round after its own. */
#define ROUND_MS 1
/* How many segments get their ACK at once, after one has waited in vain. */
#define QUICK_ACKNOWLEDGEMENTS 16
/* So much is part of a stream, and no answer is about to come. */
#define BULK_SIZE (32 << 10)

void outward_acknowledge_now(struct connection *connection)
{
	connection->out.must_acknowledge = true;
	if (connection->phase == PHASE_OPEN)
		place_take(&talkers, &connection->in_talkers);
}

static unsigned int round_number;
static void end_round(uint64_t now);
static struct timer rounds = { .expired = end_round };

static void end_round(uint64_t now)
{
	for (struct place *oldest; (oldest = TAILQ_FIRST(&debtors));) {
		struct connection *connection = connection_at(oldest, in_debtors);

		if (connection->out.round_of_debt == round_number) {
			events_expire_by(&rounds, now + ROUND_MS);
			break;
		}
		place_leave(&debtors, oldest);
		connection->out.quick_acknowledgements = QUICK_ACKNOWLEDGEMENTS;
		outward_acknowledge_now(connection);
	}
	round_number++;
}

/* A bare ACK costs the enclave as much as a request, and may wake it. The next request has one. */
static void acknowledge_soon(struct connection *connection)
{
	connection->out.round_of_debt = round_number;
	place_take(&debtors, &connection->in_debtors);
	if (!rounds.at)
		events_expire_by(&rounds, monotonic_ms() + ROUND_MS);
}

struct segment outward_acknowledge(struct connection *connection, uint32_t sequence)
{
	struct outward *out = &connection->out;
	size_t room = out->allowance - MIN(out->backlog.size, out->allowance);

	out->acknowledged = out->next;
	out->must_acknowledge = false;
	place_leave(&debtors, &connection->in_debtors);
	return (struct segment){
		.sequence = sequence,
		.acknowledged = out->next,
		.window = MIN(room >> out->shift, UINT16_MAX),
		.flags = TH_ACK,
	};
}

void outward_fail(struct connection *connection, int error)
{
	connection->error = connection->error ?: error;
	connection->in.readable = connection->in.short_reads_lie = true;
	spool_drop(&connection->out.backlog, connection->out.backlog.size);
	connection_advance(connection, STAGE_FINISHED);
	if (connection->phase == PHASE_OPEN)
		place_take(&talkers, &connection->in_talkers);
}

/* Returns how much the socket took. */
static size_t write_to_socket(struct connection *connection, const struct iovec *iov, size_t count)
{
	struct msghdr message = { .msg_iov = (struct iovec *)iov, .msg_iovlen = count };
	ssize_t size = sendmsg(connection->fd, &message, MSG_NOSIGNAL);

	if (size < 0 && errno != EAGAIN)
		outward_fail(connection, errno);
	if (size < 0)
		return 0;
	connection->out.allowance = MIN(connection->out.allowance + size, MAX_WINDOW);
	return size;
}

static void finish_if_closing(struct connection *connection)
{
	static const struct linger ordinary;

	if (connection->out.stage != STAGE_CLOSING || connection->out.backlog.size)
		return;
	setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &ordinary, sizeof(ordinary));
	shutdown(connection->fd, SHUT_WR);
	connection_advance(connection, STAGE_FINISHED);
}

void outward_flush(struct connection *connection)
{
	struct spool *backlog = &connection->out.backlog;

	while (backlog->size) {
		struct iovec oldest = spool_view(backlog, 0);
		size_t size = write_to_socket(connection, &oldest, 1);

		if (!size)
			return;
		spool_drop(backlog, size);
		if (connection->out.stage == STAGE_CLOSING)
			tally->progress++;
		else
			outward_acknowledge_now(connection);
	}
	finish_if_closing(connection);
}

/* A run of one connection's segments makes one write, and so wakes its reader once. */
static struct connection *writer;
static struct pieces gathered;

void outward_write(const struct connection *unless_for)
{
	struct connection *connection = writer;
	struct pieces rest;
	size_t size = 0;

	if (!connection || connection == unless_for)
		return;
	if (!connection->out.backlog.size && !connection->error)
		size = write_to_socket(connection, gathered.iov, gathered.count);
	pieces_cut(&rest, gathered.iov, gathered.count, size, SIZE_MAX);
	if (!connection->error)
		spool_add(&connection->out.backlog, &rest);
	writer = NULL;
	gathered.count = 0;
}

static void pass_on(struct connection *connection, const struct pieces *payload, size_t skipped)
{
	struct pieces fresh;

	if (connection->out.stage == STAGE_SILENT)
		connection_advance(connection, STAGE_SENDING);
	pieces_cut(&fresh, payload->iov, payload->count, skipped, SIZE_MAX);
	connection->out.next += fresh.size;
	if (gathered.count + fresh.count > NET_MAX_PIECES)
		outward_write(NULL);
	memcpy(gathered.iov + gathered.count, fresh.iov, fresh.count * sizeof(*fresh.iov));
	gathered.count += fresh.count;
	writer = connection;
}

void outward_take(struct connection *connection, const struct segment *segment,
		  const struct pieces *payload)
{
	struct outward *out = &connection->out;
	uint32_t known = out->next - segment->sequence;
	bool fin = segment->flags & TH_FIN, was_owed = out->acknowledged != out->next;

	if (connection->error ||
	    (!payload->size && !fin && !comes_before(segment->sequence, out->next)))
		return;
	/* Each segment after a gap needs an ACK of its own, since the sender counts them. */
	if (comes_before(out->next, segment->sequence)) {
		struct segment duplicate = outward_acknowledge(connection, connection->in.next);

		tell_enclave(&connection->ends, &duplicate);
		return;
	}
	/* A probe, a repetition, or more than we have offered. */
	if (known >= payload->size + fin || out->has_fin ||
	    (known < payload->size && out->backlog.size >= out->allowance)) {
		outward_acknowledge_now(connection);
		return;
	}
	if (known < payload->size)
		pass_on(connection, payload, known);
	if (fin)
		outward_write(NULL);
	if (fin && !connection->error) {
		out->has_fin = true;
		out->next++;
		connection_advance(connection, STAGE_CLOSING);
		finish_if_closing(connection);
	}
	if (fin || was_owed || payload->size >= BULK_SIZE || out->quick_acknowledgements) {
		out->quick_acknowledgements -= !!out->quick_acknowledgements;
		outward_acknowledge_now(connection);
	} else {
		acknowledge_soon(connection);
	}
}
