// SPDX-License-Identifier: GPL-2.0
/* Opens the published ports, and finds out when the program has begun to listen. */
#include "loader/devices/user/ports.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "loader/devices/user/sockets.h"

/* A run that was killed lets go of its ports a moment later. */
#define BUSY_RETRIES 25
#define BUSY_RETRY_US 10000

/* A probe is a SYN, whose answer libslirp resets. The program never hears of it. */
#define PROBE_PORT 1
#define PROBE_EVERY_MS 20
#define PATIENCE_MS 10000

union socket_address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

struct listener {
	int fd;
	enum {
		UNTRIED,
		AWAITED,
		OPEN
	} state;
	uint64_t next_probe, give_up_at;
};

static const struct user_network *network;
/* One for each published port. */
static struct listener *listeners;

static socklen_t to_socket_address(union socket_address *to, const struct launch_address *address,
				   uint16_t port)
{
	memset(to, 0, sizeof(*to));
	if (address->version == 4) {
		to->four.sin_family = AF_INET;
		to->four.sin_port = htons(port);
		memcpy(&to->four.sin_addr, address->bytes, sizeof(to->four.sin_addr));
		return sizeof(to->four);
	}
	to->six.sin6_family = AF_INET6;
	to->six.sin6_port = htons(port);
	memcpy(&to->six.sin6_addr, address->bytes, sizeof(to->six.sin6_addr));
	return sizeof(to->six);
}

static bool refused(const struct published_port *port, int cause, struct device_error *error)
{
	bool six = port->host.version == 6;
	char host[INET6_ADDRSTRLEN];

	inet_ntop(six ? AF_INET6 : AF_INET, port->host.bytes, host, sizeof(host));
	device_error_set(
		error, "cannot publish on %s%s%s:%u%s: %s", six ? "[" : "", host, six ? "]" : "",
		port->host_port, port->udp ? "/udp" : "",
		cause == EADDRINUSE ? "the port is in use; stop what has it, or give -p another" :
		cause == EACCES	    ? "so low a port needs privilege; give -p one from 1024 up" :
		cause == EADDRNOTAVAIL ? "this host has no such address" :
					 strerror(cause));
	return false;
}

static bool publish(Slirp *slirp, const struct published_port *port, struct device_error *error)
{
	const struct launch_address *enclave =
		&user_addresses(network, port->host.version)->enclave;
	int flags = SLIRP_HOSTFWD_V6ONLY | (port->udp ? SLIRP_HOSTFWD_UDP : 0);
	union socket_address outside, inside;
	socklen_t size = to_socket_address(&outside, &port->host, port->host_port);

	to_socket_address(&inside, enclave, port->port);
	for (int retries = 0;
	     slirp_add_hostxfwd(slirp, &outside.any, size, &inside.any, size, flags); retries++) {
		if (errno != EADDRINUSE || retries == BUSY_RETRIES)
			return refused(port, errno, error);
		usleep(BUSY_RETRY_US);
	}
	return true;
}

/* libslirp shows its descriptors only to have them polled. */
static int identify(int fd, int events, void *unused)
{
	union socket_address bound = { 0 }, wanted;
	socklen_t size = sizeof(bound), type_size = sizeof(int);
	int type;

	(void)events, (void)unused;
	if (getsockname(fd, &bound.any, &size) ||
	    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &type_size))
		return -1;
	for (unsigned int i = 0; i < network->port_count; i++) {
		const struct published_port *port = &network->ports[i];

		if (port->udp == (type == SOCK_DGRAM) &&
		    to_socket_address(&wanted, &port->host, port->host_port) == size &&
		    !memcmp(&wanted, &bound, size))
			listeners[i].fd = fd;
	}
	return -1;
}

bool ports_open(Slirp *slirp, const struct user_network *settings, struct device_error *error)
{
	uint32_t timeout = 0;

	network = settings;
	listeners = calloc(network->port_count + 1, sizeof(*listeners));
	if (!listeners) {
		device_error_set(error, "out of memory for the published ports");
		return false;
	}
	for (unsigned int i = 0; i < network->port_count; i++) {
		listeners[i] =
			(struct listener){ -1, network->ports[i].udp ? OPEN : UNTRIED, 0, 0 };
		if (!publish(slirp, &network->ports[i], error))
			return false;
	}
	slirp_pollfds_fill(slirp, &timeout, identify, NULL);
	/* libslirp listens with a backlog of 1. The host cuts this one down to its own limit. */
	for (unsigned int i = 0; i < network->port_count; i++) {
		if (!network->ports[i].udp && (listen(listeners[i].fd, INT_MAX) ||
					       fcntl(listeners[i].fd, F_SETFL, O_NONBLOCK)))
			return refused(&network->ports[i], errno, error);
	}
	return true;
}

void ports_hand_over(void)
{
	for (unsigned int i = 0; i < network->port_count; i++)
		close(listeners[i].fd);
}

static void let_in(struct listener *listener)
{
	listener->state = OPEN;
	sockets_hold(listener->fd, false);
}

static void probe(const struct published_port *port, void (*send)(uint8_t *frame, size_t size))
{
	const struct user_addresses *own = user_addresses(network, port->host.version);
	uint8_t frame[PACKET_MADE_SIZE];

	send(frame, packet_make_syn(frame, &own->gateway, PROBE_PORT, &own->enclave, port->port));
}

void ports_serve(void (*send)(uint8_t *frame, size_t size))
{
	uint64_t now = sockets_now();

	for (unsigned int i = 0; i < network->port_count; i++) {
		struct listener *listener = &listeners[i];

		if (listener->state == UNTRIED && sockets_is_ready(listener->fd)) {
			listener->state = AWAITED;
			listener->give_up_at = now + PATIENCE_MS;
			sockets_hold(listener->fd, true);
		}
		if (listener->state == AWAITED && now >= listener->give_up_at)
			let_in(listener);
		if (listener->state != AWAITED)
			continue;
		if (now >= listener->next_probe) {
			probe(&network->ports[i], send);
			listener->next_probe = now + PROBE_EVERY_MS;
		}
		sockets_wake_by(listener->next_probe);
	}
}

void ports_observe(const struct packet *packet)
{
	if (packet->destination_port != PROBE_PORT ||
	    (packet->tcp_flags & (TH_SYN | TH_ACK)) != (TH_SYN | TH_ACK))
		return;
	for (unsigned int i = 0; i < network->port_count; i++) {
		const struct published_port *port = &network->ports[i];

		if (listeners[i].state == AWAITED && port->port == packet->source_port &&
		    port->host.version == packet->source.version)
			let_in(&listeners[i]);
	}
}
