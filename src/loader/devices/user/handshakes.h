/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the clients of a published TCP port waiting until the program can take them. Left alone,
 * libslirp would accept all at once, drop those that come before the program listens, and retry
 * after 6 s for those that overflow its backlog.
 */
#ifndef LOADER_DEVICES_USER_HANDSHAKES_H
#define LOADER_DEVICES_USER_HANDSHAKES_H

#include "loader/devices/user/packet.h"

/* In the loader: the host's socket `fd` listens for this port of the enclave. */
void handshakes_add_listener(int fd, unsigned int version, uint16_t port);

/* In the loader, once it has added one: whether the program has answered any SYN. */
bool handshakes_have_succeeded(void);

/* Sees every frame for the enclave. */
void handshakes_incoming(const struct packet *packet, const uint8_t *frame, size_t size);

/* Sees every packet from the enclave, and says whether libslirp should. */
bool handshakes_outgoing(const struct packet *packet);

/* Gives send() the SYNs that are due again. */
void handshakes_serve(void (*send)(const uint8_t *frame, size_t size));

#endif
