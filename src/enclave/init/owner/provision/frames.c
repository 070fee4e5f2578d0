// SPDX-License-Identifier: GPL-2.0
/* Sends and receives what protocol.h describes. */
#include "enclave/init/owner/provision/frames.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define INIT_FD STDIN_FILENO

void give_up(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

struct frame *frame_new(const void *bytes, size_t size)
{
	struct frame *frame = calloc(1, sizeof(*frame) + size + 1);

	if (!frame)
		give_up("out of memory");
	frame->size = size;
	if (bytes)
		memcpy(frame->bytes, bytes, size);
	return frame;
}

void frame_free(struct frame *frame)
{
	if (frame)
		explicit_bzero(frame->bytes, frame->size);
	free(frame);
}

static bool send_all(int fd, const void *bytes, size_t size, int flags)
{
	for (ssize_t sent; size; bytes = (const char *)bytes + sent, size -= sent) {
		sent = send(fd, bytes, size, flags);
		if (sent <= 0)
			return false;
	}
	return true;
}

void hear_from_init(void *bytes, size_t size)
{
	if (size && recv(INIT_FD, bytes, size, MSG_WAITALL) != (ssize_t)size)
		give_up("init hung up");
}

struct frame *frame_from_init(void)
{
	struct frame *frame;
	uint32_t size;

	hear_from_init(&size, sizeof(size));
	frame = frame_new(NULL, size);
	hear_from_init(frame->bytes, size);
	return frame;
}

void tell_init(const void *bytes, size_t size)
{
	if (!send_all(INIT_FD, bytes, size, 0))
		give_up("init hung up");
}

void frame_to_init(const struct frame *frame)
{
	tell_init(frame, sizeof(*frame) + frame->size);
}

bool open_session(SSL *session, int peer, const char *greeting, const struct control_quote *quote)
{
	return send_all(peer, greeting, strlen(greeting), MSG_MORE) &&
	       send_all(peer, &quote->size, sizeof(quote->size), MSG_MORE) &&
	       send_all(peer, quote->bytes, quote->size, 0) && SSL_set_fd(session, peer) &&
	       SSL_accept(session) == 1;
}

bool session_receive(SSL *session, void *bytes, size_t size)
{
	for (size_t done = 0, read; done < size; done += read) {
		if (!SSL_read_ex(session, (char *)bytes + done, size - done, &read))
			return false;
	}
	return true;
}

struct frame *frame_from_session(SSL *session, size_t most)
{
	struct frame *frame;
	uint32_t size;

	if (!session_receive(session, &size, sizeof(size)) || size > most)
		return NULL;
	frame = frame_new(NULL, size);
	if (session_receive(session, frame->bytes, size))
		return frame;
	frame_free(frame);
	return NULL;
}

bool frame_to_session(SSL *session, const struct frame *frame)
{
	return SSL_write(session, frame, sizeof(*frame) + frame->size) > 0;
}

/* Only once the peer has hung up may init close the port. */
void close_session(SSL *session, int peer, const struct frame *verdict)
{
	char byte;

	if (frame_to_session(session, verdict))
		SSL_read(session, &byte, 1);
	/*
	 * OpenSSL answers the hang-up with an alert. Behind a tunnel the port may close before the
	 * peer's reply to that, and the run would end waiting for it.
	 */
	reset_connection(peer);
}

void reset_connection(int peer)
{
	setsockopt(peer, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
		   sizeof(struct linger));
	close(peer);
}
