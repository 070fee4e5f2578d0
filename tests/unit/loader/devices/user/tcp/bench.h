/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The user network's TCP, with the test at both of its sides: it makes the enclave's segments, and
 * holds the far end of the host's socket. That is a socket pair and the clock is the test's, so a
 * seed always gives the same run.
 */
#ifndef TESTS_UNIT_TCP_BENCH_H
#define TESTS_UNIT_TCP_BENCH_H

#include <stdint.h>
#include <sys/socket.h>

#include "check.h"

#define HOST_MONOTONIC_H
static uint64_t clock_ns = 1000000000;
#define monotonic_ns() clock_ns
#define monotonic_ms() (clock_ns / 1000000)

static int peer_fd = -1;

static int make_pair(int type)
{
	int fds[2];

	if (peer_fd >= 0)
		close(peer_fd);
	CHECK(!socketpair(AF_UNIX, type, 0, fds));
	peer_fd = fds[1];
	return fds[0];
}

#include "loader/devices/frames/packet.c"
#include "loader/devices/user/events.c"
#include "loader/devices/user/filter.c"
#include "loader/devices/user/link.c"
#include "loader/devices/user/tcp/clients.c"
#include "loader/devices/user/tcp/connection.c"
#include "loader/devices/user/tcp/inward.c"
#include "loader/devices/user/tcp/opening.c"
#include "loader/devices/user/tcp/outward.c"
#include "loader/devices/user/tcp/segment.c"
#include "loader/devices/user/tcp/spool.c"
#include "loader/devices/user/tcp/tally.c"
#include "loader/devices/user/tcp/tcp.c"

#define socket(family, type, protocol) make_pair(type)
#define connect(fd, address, size) 0
#include "loader/devices/user/tcp/calls.c"

#define MAX_PAYLOAD 60000

void device_fail(const char *format, ...)
{
	FAIL("%s", format);
}

void report_warn(const char *format, ...)
{
	FAIL("%s", format);
}

static const struct user_network network = { .mtu = 65520 };
/* segment_make() writes from the second to the first. */
static const struct ends from_enclave = { { { 4, 32, { 192, 0, 2, 1 } }, 80 },
					  { { 4, 32, { 10, 0, 2, 15 } }, 40000 } };

static void open_bench(void)
{
	CHECK(events_open() >= 0 && tcp_open(&network));
}

/* The buffers stay until the batch ends, as a card's do. */
static uint8_t *batch[64];
static unsigned int batch_size;

static void end_batch(void)
{
	tcp_end_batch();
	while (batch_size)
		free(batch[--batch_size]);
}

static void give(struct segment segment, const uint8_t *payload)
{
	uint8_t *frame = malloc(SEGMENT_MAX_HEADERS + segment.size);
	size_t size = segment_make(frame, &from_enclave, &segment) + segment.size;
	size_t first = random() % size;
	struct iovec iov[] = { { frame, first }, { frame + first, size - first } };
	struct packet packet;

	if (segment.size)
		memcpy(frame + size - segment.size, payload, segment.size);
	CHECK(packet_parse(&packet, frame, size));
	tcp_take(&packet, iov, 2, ETH_HLEN);
	batch[batch_size++] = frame;
	if (batch_size == sizeof(batch) / sizeof(*batch))
		end_batch();
}

/* The next segment for the enclave. Returns its payload, or NULL if there is no segment. */
static const uint8_t *get(struct segment *segment)
{
	static uint8_t buffer[NET_MAX_PACKET];
	const size_t card = sizeof(struct virtio_net_hdr_v1);
	struct iovec room = { buffer, sizeof(buffer) };
	struct packet packet;
	struct ends ends;
	size_t size;

	end_batch();
	size = link_take(&room, 1) ?: tcp_next(&room, 1);
	if (!size)
		return NULL;
	CHECK(packet_parse(&packet, buffer + card, size - card));
	CHECK(segment_parse(segment, &ends, &packet));
	return buffer + size - segment->size;
}

static void let_pass(unsigned int milliseconds)
{
	end_batch();
	clock_ns += milliseconds * 1000000ULL;
	events_serve();
	expire();
}

/* Opens a connection whose first byte from the enclave has this number. Returns the SYN-ACK. */
static struct segment call(uint32_t first, uint16_t mss, bool scales)
{
	struct segment answer;

	give((struct segment){ .sequence = first - 1,
			       .flags = TH_SYN,
			       .window = 1000,
			       .mss = mss,
			       .scales = scales,
			       .shift = 4 },
	     NULL);
	let_pass(0);
	CHECK(get(&answer));
	CHECK_EQ(answer.flags, TH_SYN | TH_ACK);
	CHECK_EQ(answer.acknowledged, first);
	return answer;
}

static struct connection *the_connection(void)
{
	struct place *place = TAILQ_FIRST(&connections);

	return place ? connection_at(place, in_all) : NULL;
}

#endif
