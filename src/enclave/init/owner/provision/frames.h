/* SPDX-License-Identifier: GPL-2.0 */
/* The helper's frames: from and to init, in the clear to a peer, and through TLS. */
#ifndef ENCLAVE_INIT_OWNER_PROVISION_FRAMES_H
#define ENCLAVE_INIT_OWNER_PROVISION_FRAMES_H

#include <openssl/ssl.h>
#include <stdbool.h>
#include <stdint.h>

#include "enclave/init/owner/provision/protocol.h"

/* Laid out as it is sent, with a NUL after it. */
struct frame {
	uint32_t size;
	char bytes[];
};

/* Prints the cause for init, and exits. */
void give_up(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* With a copy of `bytes`, unless that is NULL. */
struct frame *frame_new(const void *bytes, size_t size);
/* Wipes it too. */
void frame_free(struct frame *frame);

/* These give up if init has gone. */
void hear_from_init(void *bytes, size_t size);
struct frame *frame_from_init(void);
void tell_init(const void *bytes, size_t size);
void frame_to_init(const struct frame *frame);

/* Sends the greeting and the quote, and makes the handshake. */
bool open_session(SSL *session, int peer, const char *greeting, const struct control_quote *quote);

/* These return false or NULL if the session fails. */
bool session_receive(SSL *session, void *bytes, size_t size);
struct frame *frame_from_session(SSL *session, size_t most);
bool frame_to_session(SSL *session, const struct frame *frame);

/* Sends the last verdict, waits until the peer hangs up, and closes the connection. */
void close_session(SSL *session, int peer, const struct frame *verdict);

/* Closes a connection so that nothing of it is left. */
void reset_connection(int peer);

#endif
