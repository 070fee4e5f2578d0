/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a client talks to the agent, and how init starts one. Bundles hold this side, so it cannot
 * change without a new greeting. docs/internals/door.md explains it, and tools/rkt_io/runs/ is the
 * client. Numbers are little-endian.
 */
#ifndef ENCLAVE_INIT_DOOR_PROTOCOL_H
#define ENCLAVE_INIT_DOOR_PROTOCOL_H

#include "abi/key_service.h"
#include "abi/production.h"
#include "enclave/control/control_device.h"

/* In production this comes first, then a quote and TLS as in provisioning, and the rest inside. */
#define DOORMAN_GREETING "rkt-io guard v1\n"
#define DOORMAN_REPORT_LABEL RUNTIME_REPORT_PREFIX "for attaching v1"
#define AGENT_GREETING "rkt-io agent v1\n"

/* Entries are NAME=VALUE, each with a NUL after it. */
enum frame_kind {
	FRAME_HELLO = 1, /* the agent's first: entries */
	FRAME_START, /* the client's first: entries, which agent/request.h lists */
	FRAME_DATA, /* bytes of a stream, within its credit */
	FRAME_END, /* of the client's input */
	FRAME_CREDIT, /* 32 bits: so many more bytes of the stream may be sent */
	FRAME_RESIZE, /* 16 bits each: rows and columns */
	FRAME_SIGNAL, /* 8 bits */
	FRAME_EXIT, /* the agent's last: 8 bits of status, and perhaps a line for the user */
};

struct frame_header {
	__u8 kind, stream;
	__u16 zero;
	__u32 size;
};

#define MAX_FRAME_SIZE (256 << 10)

/* A disk's stream is NBD after its handshake. The first disk has the tools. */
#define MAX_ATTACHED_DISKS 9
enum {
	STREAM_INPUT,
	STREAM_OUTPUT,
	STREAM_ERRORS,
	STREAM_FIRST_DISK,
	STREAM_COUNT = STREAM_FIRST_DISK + MAX_ATTACHED_DISKS
};

/* The credit that each direction starts with. */
#define WINDOW_OF(stream) ((stream) < STREAM_FIRST_DISK ? 64u << 10 : 1u << 20)

/* What the agent and the doorman find open. */
enum door_fd {
	DOOR_CONNECTION_FD,
	DOOR_CONTROL_FD = 3, /* the doorman only */
	DOOR_ORDERS_FD,
	DOOR_CLOSING_FD, /* reads its end once the program has ended; init waits until it is closed
			  */
	DOOR_HISTORY_FD,
	DOOR_ROOT_FD,
	DOOR_WORKDIR_FD,
	DOOR_MUSL_FD,
	DOOR_FD_COUNT
};

#define AGENT_PATH "/attach/agent"
#define DOORMAN_PATH "/attach/doorman"

/* The groups follow, and then entries: `variable`, and `command` as in the settings. */
struct door_orders {
	__u32 uid, gid, group_count;
	__u32 key_count;
	__u8 keys[SIGNED_MAX_ATTACH_KEYS][32];
	char instance[INSTANCE_MAX_SIZE + 1]; /* as the key service has confirmed it, or empty */
};

#endif
