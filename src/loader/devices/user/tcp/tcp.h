/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ends the enclave's TCP connections in the device process, and carries their data on over the
 * host's sockets. connection.h has the rules.
 */
#ifndef LOADER_DEVICES_USER_TCP_TCP_H
#define LOADER_DEVICES_USER_TCP_TCP_H

#include <sys/uio.h>

#include "loader/devices/user/network.h"
#include "loader/devices/frames/packet.h"

/* In the loader, after events_open(). Sets errno if it fails. */
bool tcp_open(const struct user_network *network);

/* In the device process, before all that follow. */
void tcp_start(void);

/*
 * Takes a whole TCP packet that the filter has passed. `packet` is a copy of its headers alone, and
 * `ip_offset` is where it starts in the card's buffers.
 */
void tcp_take(const struct packet *packet, const struct iovec *iov, unsigned int count,
	      size_t ip_offset);

/* As a backend's end_batch(). */
void tcp_end_batch(void);

/* As a backend's receive(). A socket is read only now, when the card has room. */
size_t tcp_next(const struct iovec *iov, unsigned int count);

#endif
