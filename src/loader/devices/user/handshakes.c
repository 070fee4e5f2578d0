// SPDX-License-Identifier: GPL-2.0
/* Repeats libslirp's SYNs until they are answered, and allows one at a time for each port. */
#include "loader/devices/user/handshakes.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "host/buffer.h"
#include "host/monotonic.h"
#include "host/report.h"
#include "loader/devices/user/sockets.h"

#define REPEAT_EVERY_MS 20
#define PATIENCE_MS 10000
#define MAX_SYN_SIZE 128

struct listener {
	int fd;
	unsigned int version;
	uint16_t port;
	/*
	 * At first a reset only means that the program is still starting. Once it has listened, or
	 * a client has waited in vain, resets are passed on.
	 */
	bool refusal_counts;
};

struct handshake {
	struct launch_address client;
	uint16_t client_port, port;
	uint64_t repeat_at, give_up_at;
	size_t size;
	uint8_t frame[MAX_SYN_SIZE];
};

static struct buffer listeners, pending;
/* Shared with the loader. */
static atomic_bool *has_succeeded;

#define COUNT(list, type) ((list).size / sizeof(type))

static struct listener *listener_at(size_t index)
{
	return (struct listener *)listeners.bytes + index;
}

static struct handshake *pending_at(size_t index)
{
	return (struct handshake *)pending.bytes + index;
}

void handshakes_add_listener(int fd, unsigned int version, uint16_t port)
{
	struct listener listener = { fd, version, port, false };

	buffer_add(&listeners, &listener, sizeof(listener));
	if (!has_succeeded)
		has_succeeded = mmap(NULL, sizeof(*has_succeeded), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (has_succeeded == MAP_FAILED)
		report_fail("out of memory for the published ports");
}

bool handshakes_have_succeeded(void)
{
	return *has_succeeded;
}

static struct handshake *find(const struct launch_address *client, uint16_t client_port,
			      uint16_t port)
{
	for (size_t i = 0; i < COUNT(pending, struct handshake); i++) {
		struct handshake *each = pending_at(i);

		if (each->port == port && each->client_port == client_port &&
		    address_equal(&each->client, client))
			return each;
	}
	return NULL;
}

static bool came_from(const struct handshake *handshake, const struct listener *listener)
{
	return handshake->port == listener->port && handshake->client.version == listener->version;
}

/*
 * Further clients stay in the backlog of the host's socket. Linux answers a SYN only while its own
 * backlog has room, and with one handshake at a time that room is still there for the ACK.
 */
static void hold_listeners(const struct handshake *handshake, bool held)
{
	for (size_t i = 0; i < COUNT(listeners, struct listener); i++) {
		if (came_from(handshake, listener_at(i)))
			sockets_hold(listener_at(i)->fd, held);
	}
}

/* Returns whether it counted before. With `start`, it does from now on. */
static bool refusal_counts(const struct handshake *handshake, bool start)
{
	bool counted = true;

	for (size_t i = 0; i < COUNT(listeners, struct listener); i++) {
		if (came_from(handshake, listener_at(i))) {
			counted = listener_at(i)->refusal_counts;
			listener_at(i)->refusal_counts |= start;
		}
	}
	return counted;
}

static void finish(struct handshake *handshake)
{
	hold_listeners(handshake, false);
	pending.size -= sizeof(*handshake);
	memmove(handshake, pending.bytes + pending.size, sizeof(*handshake));
}

void handshakes_incoming(const struct packet *packet, const uint8_t *frame, size_t size)
{
	struct handshake new;

	if ((packet->tcp_flags & (TH_SYN | TH_ACK)) != TH_SYN || size > MAX_SYN_SIZE ||
	    find(&packet->source, packet->source_port, packet->destination_port))
		return;
	new = (struct handshake){
		.client = packet->source,
		.client_port = packet->source_port,
		.port = packet->destination_port,
		.repeat_at = monotonic_ms() + REPEAT_EVERY_MS,
		.give_up_at = monotonic_ms() + PATIENCE_MS,
		.size = size,
	};
	memcpy(new.frame, frame, size);
	buffer_add(&pending, &new, sizeof(new));
	hold_listeners(&new, true);
	sockets_wake_by(new.repeat_at);
}

bool handshakes_outgoing(const struct packet *packet)
{
	struct handshake *handshake;
	bool accepted = packet->tcp_flags & TH_SYN;

	if (packet->protocol != IPPROTO_TCP ||
	    !(handshake =
		      find(&packet->destination, packet->destination_port, packet->source_port)))
		return true;
	/*
	 * A bare ACK is from an older connection. libslirp resets that, and the next SYN gets in.
	 */
	if (!(packet->tcp_flags & (TH_SYN | TH_RST))) {
		sockets_wake_by(handshake->repeat_at = monotonic_ms() + 1);
		return true;
	}
	if (!refusal_counts(handshake, accepted) && !accepted)
		return false;
	if (accepted)
		*has_succeeded = true;
	finish(handshake);
	return true;
}

void handshakes_serve(void (*send)(const uint8_t *frame, size_t size))
{
	uint64_t now = monotonic_ms();

	/* Backwards, since finish() moves the last one forward. */
	for (size_t i = COUNT(pending, struct handshake); i--;) {
		struct handshake *handshake = pending_at(i);

		if (now >= handshake->repeat_at) {
			handshake->repeat_at = now + REPEAT_EVERY_MS;
			send(handshake->frame, handshake->size);
		}
		if (now < handshake->give_up_at) {
			sockets_wake_by(handshake->repeat_at);
		} else {
			refusal_counts(handshake, true);
			finish(handshake);
		}
	}
}
