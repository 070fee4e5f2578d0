// SPDX-License-Identifier: GPL-2.0
/* What the agent makes of a client's bytes: frames, a request, and streams within their credit. */
#include <fcntl.h>
#include <signal.h>

#include "fuzz/fuzz.h"

#include "enclave/init/door/agent/request.c"
#include "enclave/init/door/agent/streams.c"
#include "enclave/init/door/agent/wire.c"

static void judge_request(void)
{
	char *commands[] = { "", "id\x1f-u\x1f" };
	size_t size = input.size;
	char *entries = take_copy(size);
	struct request request;

	if (!request_parse(&request, entries, size)) {
		CHECK(request.disk_count <= MAX_ATTACHED_DISKS);
		if (!request_check(&request, &(struct text_list){ commands, 2 }) &&
		    request.job != JOB_LOGS && request.job != JOB_SURVEY)
			CHECK(request.job == JOB_EXEC && request.arguments.count == 2 &&
			      !strcmp(request.arguments.items[0], "id") &&
			      !strcmp(request.arguments.items[1], "-u") &&
			      !request.variables.count && !request.user);
	}
	free(request.arguments.items);
	free(request.variables.items);
	free(entries);
}

/* The input says how large a frame is, and need not hold all of its bytes. */
static void deliver_frame(struct wire *wire)
{
	struct frame_header header = { .kind = TAKE(__u8) % 10, .stream = TAKE(__u8) % 14 };
	unsigned int scale = TAKE(__u8);
	size_t size;
	char *room;

	header.size = scale < 128 ? scale % 8 : (__u32)TAKE(__u8) << scale % 12;
	size = sizeof(header) + MIN(header.size, MAX_FRAME_SIZE);
	room = queue_room(&wire->in, size);
	CHECK(room);
	memcpy(room, &header, sizeof(header));
	take_bytes(room + sizeof(header), MIN(header.size, 4));
	wire->in.end += size;
}

/* Each stream's sink is a pipe that leads to its source, or is full. */
static void exchange_frames(void)
{
	static struct wire wire;
	struct streams streams;

	if (!wire.in.bytes)
		CHECK(wire_init(&wire, open("/dev/null", O_WRONLY)));
	wire.in.start = wire.in.end = wire.out.start = wire.out.end = 0;
	wire.is_broken = false;
	streams_init(&streams, &wire);
	for (unsigned int number = 0; number <= STREAM_FIRST_DISK; number += STREAM_FIRST_DISK) {
		int ends[2];

		CHECK(!pipe2(ends, O_NONBLOCK) &&
		      streams_connect(&streams, number, ends[1], ends[0]));
	}
	for (int left = 40; left && input.size && !wire.is_broken; left--) {
		struct pollfd fds[STREAM_POLLS];
		unsigned int choices = TAKE(__u8);

		deliver_frame(&wire);
		streams_hear(&streams);
		streams_watch(&streams, fds);
		if (choices & 1)
			poll(fds, STREAM_POLLS, 0);
		streams_move(&streams, fds, choices == 0xff);
		if (choices & 2)
			wire_flush(&wire);
		for_each_number(number)
		{
			const struct stream *stream = &streams.of[number];

			CHECK(stream->credit <= WINDOW_OF(number));
			CHECK(stream->owed + queue_size(&stream->waiting) <= WINDOW_OF(number));
		}
	}
	streams_close(&streams);
	for_each_number(number) free(streams.of[number].waiting.bytes);
}

static void fuzz(void)
{
	signal(SIGPIPE, SIG_IGN);
	if (TAKE(__u8) & 1)
		judge_request();
	else
		exchange_frames();
}
