// SPDX-License-Identifier: GPL-2.0
/* Hands each segment, event and tick to the right part of its connection, and ends connections. */
#include "loader/devices/user/tcp/tcp.h"

#include <errno.h>
#include <malloc.h>

#include "host/monotonic.h"
#include "loader/devices/user/link.h"
#include "loader/devices/user/tcp/calls.h"
#include "loader/devices/user/tcp/clients.h"
#include "loader/devices/user/tcp/inward.h"
#include "loader/devices/user/tcp/opening.h"
#include "loader/devices/user/tcp/outward.h"

/* Frees the connection if both the enclave and the socket have all that is theirs. */
static void settle(struct connection *connection)
{
	if (connection->in.end_is_acknowledged && connection->out.has_fin &&
	    !connection->out.must_acknowledge)
		connection_leave(connection);
	if (connection->phase == PHASE_LEFT && connection->out.stage != STAGE_CLOSING)
		connection_free(connection);
}

static int pending_error(int fd)
{
	socklen_t size = sizeof(int);
	int error = 0;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
	return error;
}

static void socket_ready(struct source *source, uint32_t events)
{
	struct connection *connection = (struct connection *)source;
	int error = events & EPOLLERR ? pending_error(connection->fd) : 0;

	connection->in.readable |= events & EPOLLIN;
	connection->in.short_reads_lie |= events & (EPOLLRDHUP | EPOLLPRI);
	if (connection->phase == PHASE_CALLING_PEER) {
		/* These two come only from a peer that had accepted. */
		bool has_failed = error && error != ECONNRESET && error != EPIPE;

		calls_complete(connection, has_failed ? error : 0);
		if (has_failed)
			return;
	}
	if (error)
		outward_fail(connection, error);
	else if (events & EPOLLOUT)
		outward_flush(connection);
	if (connection->phase == PHASE_OPEN && connection->in.readable)
		place_take(&talkers, &connection->in_talkers);
	settle(connection);
}

/*
 * Linux reports room only once a third of a socket's buffer is free, which takes a slow reader
 * minutes. The enclave would take it for one that has stopped, so each tick also just tries.
 */
static void tick(uint64_t now);
static struct timer ticker = { .expired = tick };

static void tick(uint64_t now)
{
	for (struct place *place = TAILQ_FIRST(&connections), *next; place; place = next) {
		struct connection *connection = connection_at(place, in_all);

		next = TAILQ_NEXT(place, link);
		outward_flush(connection);
		if (connection->phase == PHASE_OPEN)
			inward_tick(connection);
		settle(connection);
	}
	if (!TAILQ_EMPTY(&connections))
		events_expire_by(&ticker, now + TICK_MS);
}

static bool adopt(struct connection *connection)
{
	connection->source.ready = socket_ready;
	if (!ticker.at)
		events_expire_by(&ticker, monotonic_ms() + TICK_MS);
	return events_watch(connection->fd, &connection->source, 0,
			    EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI | EPOLLET);
}

bool tcp_open(const struct user_network *network)
{
	opening = (struct opening){ network, adopt };
	opening_allow_many_sockets();
	return tally_open();
}

void tcp_start(void)
{
	/* Or a stream's spool would go back to the host after each ACK, and fault in again. */
	mallopt(M_TRIM_THRESHOLD, 16 * MAX_WINDOW);
	mallopt(M_MMAP_THRESHOLD, MAX_WINDOW);
}

static void take_reset(struct connection *connection, const struct segment *segment)
{
	/* It may answer something of an earlier connection between the same ends. */
	if (segment->sequence - connection->out.next + 2 * MAX_WINDOW > 4 * MAX_WINDOW)
		return;
	/* We acknowledge a FIN early, so Linux may forget the socket while its data is still here.
	 */
	if (connection->out.stage == STAGE_CLOSING && !connection->in.unacknowledged.size)
		connection_leave(connection);
	else
		connection_free(connection);
}

static void take_syn(struct connection *connection, const struct ends *ends,
		     const struct segment *syn)
{
	if (connection && syn->sequence == connection->its_syn) {
		if (connection->phase == PHASE_OPEN)
			opening_send_syn(connection);
		return;
	}
	/* The enclave has forgotten that one. */
	if (connection) {
		connection_leave(connection);
		settle(connection);
	}
	calls_begin(ends, syn);
}

void tcp_take(const struct packet *packet, const struct iovec *iov, unsigned int count,
	      size_t ip_offset)
{
	struct connection *connection;
	struct segment segment;
	struct pieces payload;
	struct ends ends;

	if (!segment_parse(&segment, &ends, packet))
		return;
	connection = connection_find(&ends);
	outward_write(segment.flags & (TH_SYN | TH_RST) ? NULL : connection);
	if (connection && connection->phase == PHASE_CALLING_PROGRAM) {
		clients_take_answer(connection, &segment);
	} else if (segment.flags & TH_RST) {
		if (connection)
			take_reset(connection, &segment);
	} else if (!(segment.flags & TH_ACK)) {
		if (segment.flags & TH_SYN)
			take_syn(connection, &ends, &segment);
	} else if (!connection) {
		tell_enclave(&ends, &(struct segment){ .sequence = segment.acknowledged,
						       .flags = TH_RST });
	} else if (connection->phase != PHASE_OPEN) {
		return;
	} else if (segment.flags & TH_SYN || !inward_take(connection, &segment)) {
		outward_acknowledge_now(connection);
	} else {
		connection->is_established = true;
		pieces_cut(&payload, iov, count, ip_offset + packet->size - segment.size,
			   segment.size);
		outward_take(connection, &segment, &payload);
		settle(connection);
	}
}

void tcp_end_batch(void)
{
	outward_write(NULL);
}

/* The card is told that nobody computed the checksum, which the enclave's driver always accepts. */
static size_t put_headers(const struct ends *ends, const struct segment *segment,
			  const struct iovec *iov, unsigned int count)
{
	struct {
		struct virtio_net_hdr_v1 card;
		uint8_t frame[SEGMENT_MAX_HEADERS];
	} headers = { .card.flags = VIRTIO_NET_HDR_F_DATA_VALID };
	size_t size = segment_make(headers.frame, ends, segment);

	link_address(headers.frame);
	if (segment->size) {
		headers.card.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM;
		headers.card.csum_start = size - sizeof(struct tcphdr);
		headers.card.csum_offset = offsetof(struct tcphdr, th_sum);
	}
	return pieces_fill(iov, count, &headers, sizeof(headers.card) + size) + segment->size;
}

size_t tcp_next(const struct iovec *iov, unsigned int count)
{
	struct place *place;

	while ((place = TAILQ_FIRST(&talkers))) {
		struct connection *connection = connection_at(place, in_talkers);
		size_t offset =
			sizeof(struct virtio_net_hdr_v1) + segment_headers_size(&connection->ends);
		struct segment segment;
		bool has_segment = inward_next(connection, &segment, iov, count, offset);
		size_t size;

		place_leave(&talkers, place);
		if (has_segment) {
			place_take(&talkers, place);
		} else if (connection->error) {
			segment = outward_acknowledge(connection, connection->in.next);
			segment.flags |= TH_RST;
			connection_leave(connection);
		} else {
			continue;
		}
		size = put_headers(&connection->ends, &segment, iov, count);
		settle(connection);
		return size;
	}
	return 0;
}
