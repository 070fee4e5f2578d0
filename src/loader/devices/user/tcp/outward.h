/* SPDX-License-Identifier: GPL-2.0 */
/* The program's direction of an open connection. None of these frees it. */
#ifndef LOADER_DEVICES_USER_TCP_OUTWARD_H
#define LOADER_DEVICES_USER_TCP_OUTWARD_H

#include "loader/devices/user/tcp/connection.h"

/* Takes a segment's FIN, and its payload, which stays in the card's buffers until the next call. */
void outward_take(struct connection *connection, const struct segment *segment,
		  const struct pieces *payload);

/* Call before turning to another connection, before freeing one, and before the buffers go. */
void outward_write(const struct connection *unless_for);

/* Gives the socket what it has room for. */
void outward_flush(struct connection *connection);

/* The socket has failed. The enclave is reset once it has got what its window still takes. */
void outward_fail(struct connection *connection, int error);

/* The card's next turn carries an ACK, with or without data. */
void outward_acknowledge_now(struct connection *connection);

/* A segment with our acknowledgement and window, which count as sent. */
struct segment outward_acknowledge(struct connection *connection, uint32_t sequence);

#endif
