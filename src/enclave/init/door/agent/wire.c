// SPDX-License-Identifier: GPL-2.0
/* Cuts the client's bytes into frames, and collects ours until the connection takes them. */
#include "enclave/init/door/agent/wire.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WHOLE_FRAME (sizeof(struct frame_header) + MAX_FRAME_SIZE)

bool queue_init(struct queue *queue, size_t capacity)
{
	*queue = (struct queue){ .bytes = malloc(capacity), .capacity = capacity };
	return queue->bytes;
}

char *queue_room(struct queue *queue, size_t size)
{
	if (size > queue->capacity - queue_size(queue))
		return NULL;
	/* An empty queue starts again, so that light traffic touches few pages. */
	if (!queue_size(queue) || size > queue->capacity - queue->end) {
		memmove(queue->bytes, queue->bytes + queue->start, queue_size(queue));
		queue->end -= queue->start;
		queue->start = 0;
	}
	return queue->bytes + queue->end;
}

bool wire_init(struct wire *wire, int fd)
{
	*wire = (struct wire){ .fd = fd };
	return queue_init(&wire->in, 2 * WHOLE_FRAME) && queue_init(&wire->out, 2 * WHOLE_FRAME);
}

bool wire_receive(struct wire *wire)
{
	char *room = queue_room(&wire->in, WHOLE_FRAME);
	ssize_t size;

	if (!room || wire->is_broken)
		return false;
	size = read(wire->fd, room, WHOLE_FRAME);
	if (size > 0)
		wire->in.end += size;
	else if (!size || errno != EAGAIN)
		wire->is_broken = true;
	return size > 0;
}

bool wire_flush(struct wire *wire)
{
	ssize_t size;

	if (!queue_size(&wire->out) || wire->is_broken)
		return false;
	size = write(wire->fd, wire->out.bytes + wire->out.start, queue_size(&wire->out));
	if (size > 0)
		wire->out.start += size;
	else if (errno != EAGAIN)
		wire->is_broken = true;
	return size > 0;
}

bool wire_take(struct wire *wire, struct frame *frame)
{
	struct queue *in = &wire->in;

	if (wire->is_broken || queue_size(in) < sizeof(frame->header))
		return false;
	memcpy(&frame->header, in->bytes + in->start, sizeof(frame->header));
	wire->is_broken = frame->header.zero || frame->header.size > MAX_FRAME_SIZE ||
			  frame->header.stream >= STREAM_COUNT;
	if (wire->is_broken || queue_size(in) - sizeof(frame->header) < frame->header.size)
		return false;
	frame->bytes = in->bytes + in->start + sizeof(frame->header);
	in->start += sizeof(frame->header) + frame->header.size;
	return true;
}

char *wire_room(struct wire *wire, size_t most)
{
	char *room = queue_room(&wire->out, sizeof(struct frame_header) + most);

	return room ? room + sizeof(struct frame_header) : NULL;
}

void wire_commit(struct wire *wire, enum frame_kind kind, unsigned int stream, size_t size)
{
	struct frame_header header = { .kind = kind, .stream = stream, .size = size };

	memcpy(wire->out.bytes + wire->out.end, &header, sizeof(header));
	wire->out.end += sizeof(header) + size;
}

bool wire_put(struct wire *wire, enum frame_kind kind, unsigned int stream, const void *bytes,
	      size_t size)
{
	char *room = wire_room(wire, size);

	if (room) {
		memcpy(room, bytes, size);
		wire_commit(wire, kind, stream, size);
	}
	return room;
}
