/* SPDX-License-Identifier: GPL-2.0 */
/* Moves each stream between its descriptors and the wire. None of them can hold up another. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_STREAMS_H
#define ENCLAVE_INIT_DOOR_AGENT_STREAMS_H

#include <poll.h>

#include "enclave/init/door/agent/wire.h"

struct stream {
	/* They never block, and are -1 once closed. */
	int sink, source;
	/* The client's bytes that the sink has yet to take, and those not yet credited. */
	struct queue waiting;
	__u32 owed;
	bool has_ended;
	/* What we may send. */
	__u32 credit;
};

struct streams {
	struct wire *wire;
	struct stream of[STREAM_COUNT];
	int terminal; /* or -1 */
	int signals; /* gets a byte for each */
};

#define STREAM_POLLS (2 * STREAM_COUNT)

void streams_init(struct streams *streams, struct wire *wire);
/* Takes the descriptors over. Either may be -1. False without memory. */
bool streams_connect(struct streams *streams, unsigned int number, int sink, int source);
/* Closes all that it was given. */
void streams_close(struct streams *streams);
/* Likewise, once the client has gone. Input that has not ended stays open until we exit. */
void streams_abandon(struct streams *streams);

/* Acts on the frames that the wire has received. A bad one breaks the wire. */
void streams_hear(struct streams *streams);

void streams_watch(struct streams *streams, struct pollfd fds[STREAM_POLLS]);
/* With `drains`, a source that has nothing more for now is closed. */
void streams_move(struct streams *streams, const struct pollfd fds[STREAM_POLLS], bool drains);

bool streams_are_drained(const struct streams *streams);
/* Whether the client has yet to answer a disk's request, or to take any output. */
bool streams_await_disk(const struct streams *streams);
bool streams_await_reader(const struct streams *streams);

#endif
