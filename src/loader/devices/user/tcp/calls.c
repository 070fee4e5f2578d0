// SPDX-License-Identifier: GPL-2.0
/* Turns the program's SYN into a connect() of the host, and its outcome into the answer. */
#include "loader/devices/user/tcp/calls.h"

#include <errno.h>

#include "host/name_servers.h"
#include "loader/devices/user/filter.h"
#include "loader/devices/user/link.h"
#include "loader/devices/user/tcp/opening.h"

/* The host's first of that family, as its settings are now. Returns its size, or 0. */
static socklen_t find_name_server(union socket_address *found, int family)
{
	struct __res_state resolver = { 0 };
	socklen_t size = 0;

	if (res_ninit(&resolver))
		return 0;
	for (int i = 0; i < resolver.nscount && !size; i++) {
		const struct sockaddr *server = name_server_at(&resolver, i);

		if (server->sa_family != family)
			continue;
		size = family == AF_INET ? sizeof(found->four) : sizeof(found->six);
		memcpy(found, server, size);
	}
	res_nclose(&resolver);
	return size;
}

/* Where the host has to connect to. Returns its size, or 0. */
static socklen_t translate(union socket_address *to, const struct tcp_end *peer)
{
	const struct user_addresses *own = user_addresses(opening.network, peer->address.version);

	if (address_equal(&peer->address, &own->name_server))
		return find_name_server(to, address_family(&peer->address));
	if (address_equal(&peer->address, &own->gateway))
		return address_to_socket(to, filter_host_loopback(peer->address.version),
					 peer->port);
	return address_to_socket(to, &peer->address, peer->port);
}

/* So that the program's connect() fails at once, and for the same reason if there is no route. */
static void refuse(const struct ends *ends, uint32_t syn, int error)
{
	const struct ends from_enclave = { ends->peer, ends->enclave };
	uint8_t sent[SEGMENT_MAX_HEADERS], frame[PACKET_REFUSAL_SIZE];
	struct packet packet;

	if (error != ENETUNREACH && error != EHOSTUNREACH && error != ETIMEDOUT) {
		tell_enclave(ends, &(struct segment){ .acknowledged = syn + 1,
						      .flags = TH_RST | TH_ACK });
		return;
	}
	packet_parse(&packet, sent,
		     segment_make(sent, &from_enclave,
				  &(struct segment){ .sequence = syn, .flags = TH_SYN }));
	link_send(frame, packet_make_refusal(frame, &packet, error));
}

void calls_complete(struct connection *connection, int error)
{
	if (error) {
		refuse(&connection->ends, connection->its_syn, error);
		connection_free(connection);
		return;
	}
	connection->phase = PHASE_OPEN;
	opening_send_syn(connection);
}

void calls_begin(const struct ends *ends, const struct segment *syn)
{
	union socket_address to;
	socklen_t size = translate(&to, &ends->peer);
	struct connection *connection;
	int fd;

	if (!size) {
		refuse(ends, syn->sequence, EHOSTUNREACH);
		return;
	}
	fd = socket(to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0) {
		int error = errno;

		opening_note_failure(error);
		refuse(ends, syn->sequence, error == EAFNOSUPPORT ? ENETUNREACH : error);
		return;
	}
	connection_prepare_socket(fd);
	if (address_equal(&ends->peer.address,
			  &user_addresses(opening.network, ends->peer.address.version)->gateway))
		connection_prepare_for_loopback(fd);
	connection = connection_new(fd, ends, PHASE_CALLING_PEER);
	opening_take_syn(connection, syn);
	if ((connect(fd, &to.any, size) && errno != EINPROGRESS) || !opening.adopt(connection))
		calls_complete(connection, errno);
}
