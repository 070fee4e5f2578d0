// SPDX-License-Identifier: GPL-2.0
/* What the TAP is given for a batch of the enclave's datagrams. A socket stands in for it. */
#include <stdlib.h>

#include "check.h"
#include "loader/devices/frames/packet.c"
#include "loader/devices/frames/trains.c"
#include "loader/devices/tap.c"

#define HEADERS (NET_MIN_PACKET + sizeof(struct iphdr) + sizeof(struct udphdr))
#define EACH 100

static int fds[2];

void device_fail(const char *format, ...)
{
	FAIL("%s", format);
}

void device_error_set(struct device_error *error, const char *format, ...)
{
	(void)error;
	FAIL("%s", format);
}

void report_at_end(void (*function)(void))
{
	(void)function;
}

/* Sends one datagram for each letter, full of that letter. Capitals go to another port. */
static void send_batch(struct net_backend *backend, const char *letters)
{
	const struct launch_address from = { 4, 0, { 192, 0, 2, 1 } };
	const struct launch_address to = { 4, 0, { 192, 0, 2, 2 } };
	uint8_t packets[8][HEADERS + EACH] = { 0 };

	for (size_t i = 0; letters[i]; i++) {
		uint8_t *frame = packets[i] + CARD_SIZE;
		uint8_t *udp = packet_make_ip_header(frame, &from, &to, IPPROTO_UDP, 8 + EACH);
		struct virtio_net_hdr_v1 card = { .flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
						  .csum_start = udp - frame,
						  .csum_offset = offsetof(struct udphdr, check) };
		struct packet packet;

		memcpy(packets[i], &card, sizeof(card));
		put16(udp + offsetof(struct udphdr, dest), letters[i] < 'a' ? 1 : 2);
		memset(udp + 8, letters[i], EACH);
		CHECK(packet_parse(&packet, frame, sizeof(packets[i]) - CARD_SIZE));
		rewrite(&packet, EACH, i);
		backend->send(backend, &(struct iovec){ packets[i], sizeof(packets[i]) }, 1);
	}
	backend->end_batch(backend);
}

/* Each write to the TAP makes one word. */
static void expect(const char *words)
{
	char packet[NET_MAX_PACKET], seen[32], *next = seen;

	for (ssize_t size; (size = read(fds[1], packet, sizeof(packet))) > 0; *next++ = ' ') {
		for (ssize_t offset = HEADERS; offset < size; offset += EACH)
			*next++ = packet[offset];
	}
	CHECK(next > seen);
	next[-1] = 0;
	if (strcmp(seen, words))
		FAIL("the TAP got '%s', and not '%s'", seen, words);
}

int main(void)
{
	struct net_backend *backend;

	CHECK(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, fds));
	backend = tap_adopt(fds[0], 1500, (const uint8_t[ETH_ALEN]){ 0 });

	send_batch(backend, "abcDEf");
	expect("a b c D E f");
	tap.has_trains = true;
	send_batch(backend, "abcDEf");
	expect("abc DE f");
}
