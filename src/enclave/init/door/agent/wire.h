/* SPDX-License-Identifier: GPL-2.0 */
/* Frames on the agent's connection, which never blocks. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_WIRE_H
#define ENCLAVE_INIT_DOOR_AGENT_WIRE_H

#include <stdbool.h>
#include <stddef.h>

#include "enclave/init/door/protocol.h"

struct queue {
	char *bytes;
	size_t start, end, capacity;
};

static inline size_t queue_size(const struct queue *queue)
{
	return queue->end - queue->start;
}

bool queue_init(struct queue *queue, size_t capacity);
/* Where `size` more bytes can go, or NULL. */
char *queue_room(struct queue *queue, size_t size);

struct wire {
	int fd;
	struct queue in, out;
	bool is_broken; /* the client has gone, or has broken the rules */
};

struct frame {
	struct frame_header header;
	char *bytes; /* until the next wire_receive() */
};

bool wire_init(struct wire *wire, int fd);

/* These two return whether any byte has moved. */
bool wire_receive(struct wire *wire);
bool wire_flush(struct wire *wire);

/* False if no whole frame is left. */
bool wire_take(struct wire *wire, struct frame *frame);

/* Where a frame's bytes go, or NULL for now. wire_commit() then says how many there are. */
char *wire_room(struct wire *wire, size_t most);
void wire_commit(struct wire *wire, enum frame_kind kind, unsigned int stream, size_t size);
/* Both in one. */
bool wire_put(struct wire *wire, enum frame_kind kind, unsigned int stream, const void *bytes,
	      size_t size);

#endif
