// SPDX-License-Identifier: GPL-2.0
/* Opens a listening socket of the host for each port that -p publishes. */
#include "loader/devices/user/ports.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi/address.h"
#include "loader/devices/user/handshakes.h"
#include "loader/devices/user/sockets.h"

/* A run that was killed lets go of its ports a moment later. */
#define BUSY_RETRIES 25
#define BUSY_RETRY_US 10000
#define MOST_KNOCKS 16
#define KNOCK_LOOKS 50
#define KNOCK_LOOK_US 2000

static const struct user_network *network;
/* One for each published port. */
static int *fds;

static bool refused(const struct published_port *port, int cause, struct device_error *error)
{
	bool six = port->host.version == 6;

	device_error_set(
		error, "cannot publish on %s%s%s:%u%s: %s", six ? "[" : "",
		address_text(&port->host), six ? "]" : "", port->host_port, port->udp ? "/udp" : "",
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
	socklen_t size = address_to_socket(&outside, &port->host, port->host_port);

	address_to_socket(&inside, enclave, port->port);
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
		    address_to_socket(&wanted, &port->host, port->host_port) == size &&
		    !memcmp(&wanted, &bound, size))
			fds[i] = fd;
	}
	return -1;
}

bool ports_open(Slirp *slirp, const struct user_network *settings, struct device_error *error)
{
	uint32_t timeout = 0;

	network = settings;
	fds = calloc(network->port_count + 1, sizeof(*fds));
	if (!fds) {
		device_error_set(error, "out of memory for the published ports");
		return false;
	}
	for (unsigned int i = 0; i < network->port_count; i++) {
		fds[i] = -1;
		if (!publish(slirp, &network->ports[i], error))
			return false;
	}
	slirp_pollfds_fill(slirp, &timeout, identify, NULL);
	for (unsigned int i = 0; i < network->port_count; i++) {
		const struct published_port *port = &network->ports[i];

		if (port->udp)
			continue;
		/* libslirp listens with a backlog of 1. The host cuts this to its own limit. */
		if (listen(fds[i], INT_MAX) || fcntl(fds[i], F_SETFL, O_NONBLOCK))
			return refused(port, errno, error);
		sockets_mark_listener(fds[i]);
		handshakes_add_listener(fds[i], port->host.version, port->port);
	}
	return true;
}

void ports_hand_over(void)
{
	for (unsigned int i = 0; i < network->port_count; i++)
		close(fds[i]);
}

/* A connection to the wildcard address goes to the host itself. */
static void knock(const struct published_port *port)
{
	int fd = socket(address_family(&port->host), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	union socket_address where;

	if (fd < 0)
		return;
	(void)!connect(fd, &where.any, address_to_socket(&where, &port->host, port->host_port));
	close(fd);
}

bool user_network_is_served(void)
{
	unsigned int knocks = 0;

	for (unsigned int i = 0; network && i < network->port_count && knocks < MOST_KNOCKS; i++) {
		if (network->ports[i].udp)
			continue;
		if (handshakes_have_succeeded())
			return true;
		knock(&network->ports[i]);
		knocks++;
	}
	for (int i = 0; knocks && i < KNOCK_LOOKS && !handshakes_have_succeeded(); i++)
		usleep(KNOCK_LOOK_US);
	return !knocks || handshakes_have_succeeded();
}
