// SPDX-License-Identifier: GPL-2.0
/* Keeps each stream within its credit, in both directions. */
#include "enclave/init/door/agent/streams.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "abi/signals.h"

#define for_each_number(number) for (unsigned int number = 0; number < STREAM_COUNT; number++)

static void shut(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void streams_init(struct streams *streams, struct wire *wire)
{
	*streams = (struct streams){ .wire = wire, .terminal = -1, .signals = -1 };
	for_each_number(number) streams->of[number] =
		(struct stream){ .sink = -1, .source = -1, .credit = WINDOW_OF(number) };
}

bool streams_connect(struct streams *streams, unsigned int number, int sink, int source)
{
	struct stream *stream = &streams->of[number];

	stream->sink = sink;
	stream->source = source;
	return sink < 0 || queue_init(&stream->waiting, WINDOW_OF(number));
}

void streams_close(struct streams *streams)
{
	for_each_number(number)
	{
		shut(&streams->of[number].sink);
		shut(&streams->of[number].source);
	}
	shut(&streams->terminal);
	shut(&streams->signals);
}

void streams_abandon(struct streams *streams)
{
	/* A command would take a closed pipe for the end of its input, and act on a part of it. */
	if (streams->terminal < 0)
		streams->of[STREAM_INPUT].sink = -1;
	streams_close(streams);
}

/* Returns how much is dealt with. What nobody reads any more is dropped, and earns no credit. */
static size_t pour(struct stream *stream, const char *bytes, size_t size)
{
	ssize_t written = size && stream->sink >= 0 ? write(stream->sink, bytes, size) : 0;

	if (written < 0 && errno != EAGAIN)
		shut(&stream->sink);
	if (stream->sink < 0)
		return size;
	stream->owed += MAX(written, 0);
	return MAX(written, 0);
}

static bool hear_data(struct stream *stream, unsigned int number, const char *bytes, size_t size)
{
	struct queue *waiting = &stream->waiting;
	size_t poured;

	if (stream->has_ended || size > WINDOW_OF(number) - stream->owed - queue_size(waiting))
		return false;
	poured = queue_size(waiting) ? 0 : pour(stream, bytes, size);
	if (poured < size) {
		memcpy(queue_room(waiting, size - poured), bytes + poured, size - poured);
		waiting->end += size - poured;
	}
	return true;
}

static bool hear_credit(struct stream *stream, unsigned int number, const char *bytes)
{
	__u32 more;

	memcpy(&more, bytes, sizeof(more));
	if (more > WINDOW_OF(number) - stream->credit)
		return false;
	stream->credit += more;
	return true;
}

static bool hear(struct streams *streams, const struct frame *frame)
{
	unsigned int number = frame->header.stream;
	struct stream *stream = &streams->of[number];
	const __u8 *signal = (const __u8 *)frame->bytes;
	size_t size = frame->header.size;
	struct winsize window = { 0 };

	switch (frame->header.kind) {
	case FRAME_DATA:
		return hear_data(stream, number, frame->bytes, size);
	case FRAME_END:
		stream->has_ended = true;
		return !size && number == STREAM_INPUT;
	case FRAME_CREDIT:
		return size == sizeof(__u32) && hear_credit(stream, number, frame->bytes);
	case FRAME_RESIZE:
		if (size != 2 * sizeof(__u16))
			return false;
		memcpy(&window, frame->bytes, size);
		ioctl(streams->terminal, TIOCSWINSZ, &window);
		return true;
	case FRAME_SIGNAL:
		if (size != 1 || !*signal || *signal > LAST_SIGNAL)
			return false;
		/* A full pipe has enough of them. */
		(void)!write(streams->signals, signal, 1);
		return true;
	default:
		return false;
	}
}

void streams_hear(struct streams *streams)
{
	struct frame frame;

	while (wire_take(streams->wire, &frame))
		streams->wire->is_broken = !hear(streams, &frame);
}

static size_t sendable(const struct stream *stream)
{
	return stream->source < 0 ? 0 : MIN(stream->credit, MAX_FRAME_SIZE);
}

void streams_watch(struct streams *streams, struct pollfd fds[STREAM_POLLS])
{
	for_each_number(number)
	{
		const struct stream *stream = &streams->of[number];
		bool may_read = sendable(stream) && wire_room(streams->wire, sendable(stream));

		fds[2 * number] = (struct pollfd){ queue_size(&stream->waiting) ? stream->sink : -1,
						   POLLOUT, 0 };
		fds[2 * number + 1] = (struct pollfd){ may_read ? stream->source : -1, POLLIN, 0 };
	}
}

static void feed_sink(struct streams *streams, unsigned int number, bool is_ready)
{
	struct stream *stream = &streams->of[number];
	struct queue *waiting = &stream->waiting;

	if (is_ready)
		waiting->start +=
			pour(stream, waiting->bytes + waiting->start, queue_size(waiting));
	if (stream->has_ended && !queue_size(waiting))
		shut(&stream->sink);
	/* In large pieces, so that a key costs one frame each way. */
	if (stream->owed >= WINDOW_OF(number) / 4 &&
	    wire_put(streams->wire, FRAME_CREDIT, number, &stream->owed, sizeof(stream->owed)))
		stream->owed = 0;
}

static void tap_source(struct streams *streams, unsigned int number, bool drains)
{
	struct stream *stream = &streams->of[number];
	ssize_t size;
	char *room;

	do {
		room = sendable(stream) ? wire_room(streams->wire, sendable(stream)) : NULL;
		if (!room)
			return;
		size = read(stream->source, room, sendable(stream));
		if (size > 0) {
			wire_commit(streams->wire, FRAME_DATA, number, size);
			stream->credit -= size;
		} else if (!size || errno != EAGAIN || drains) {
			shut(&stream->source);
		}
	} while (drains);
}

void streams_move(struct streams *streams, const struct pollfd fds[STREAM_POLLS], bool drains)
{
	for_each_number(number)
	{
		feed_sink(streams, number, fds[2 * number].revents);
		if (drains || fds[2 * number + 1].revents)
			tap_source(streams, number, drains);
	}
}

bool streams_are_drained(const struct streams *streams)
{
	return streams->of[STREAM_OUTPUT].source < 0 && streams->of[STREAM_ERRORS].source < 0;
}

/* The client gives the credit for a request back once it has answered. */
bool streams_await_disk(const struct streams *streams)
{
	for (unsigned int number = STREAM_FIRST_DISK; number < STREAM_COUNT; number++) {
		if (streams->of[number].source >= 0 &&
		    streams->of[number].credit < WINDOW_OF(number))
			return true;
	}
	return false;
}

bool streams_await_reader(const struct streams *streams)
{
	return !streams->of[STREAM_OUTPUT].credit || !streams->of[STREAM_ERRORS].credit ||
	       queue_size(&streams->wire->out);
}
