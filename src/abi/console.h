/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The shared memory that carries the standard streams, the terminal, and signals from the host.
 * Each direction of a stream is a channel. Positions and counts only grow.
 *
 * To publish is to write the data and then advance its position or count. The enclave publishes,
 * fences, and makes HOST_CONSOLE_NOTIFY (channel) if the channel's `state` asks for it. The host
 * publishes, increments `changes`, and wakes a CPU.
 */
#ifndef ABI_CONSOLE_H
#define ABI_CONSOLE_H

#include <linux/types.h>

#include "abi/launch.h"

enum console_channel {
	CONSOLE_STDIN,
	CONSOLE_STDOUT,
	CONSOLE_STDERR,
	CONSOLE_TERMINAL_IN,
	CONSOLE_TERMINAL_OUT,
	CONSOLE_CHANNELS,
};

enum console_state {
	CONSOLE_AWAKE,
	CONSOLE_NAPPING, /* will look again soon: notify only if that is too late */
	CONSOLE_ASLEEP,
};

#define CONSOLE_RING_SIZE (256 << 10)
#define CONSOLE_CHUNK_SIZE (64 << 10)
#define CONSOLE_EVENT_SLOTS 64

struct console_output {
	/* The enclave writes these. */
	__u64 head;
	__u64 awaited; /* it wants to hear when the tail reaches this */
	__u64 reserved0[6];
	/* The host writes these. */
	__u64 tail;
	__u64 error; /* an error number: the stream takes no more */
	__u64 state;
	__u64 reserved1[5];
	__u8 ring[CONSOLE_RING_SIZE];
};

/*
 * Input comes one chunk at a time, so that the host takes no more than the program reads, and a
 * terminal's lines stay apart. Chunk n, counted from 1, may be posted once n - 1 is finished.
 */
struct console_input {
	/* The enclave writes these. */
	__u64 wanted; /* the program has asked for this chunk */
	__u64 finished;
	__u64 taken; /* bytes that the program has read, in all */
	__u64 reserved0[5];
	/* The host writes these. */
	__u64 posted;
	__s64 size; /* 0 at the end of input, or a negated error number */
	__u64 state;
	__u64 reserved1[5];
	__u8 chunk[CONSOLE_CHUNK_SIZE];
};

/* With the values and indices of Linux's struct termios. */
struct console_termios {
	__u32 iflag, oflag, cflag, lflag;
	__u8 cc[24];
};

enum console_request {
	CONSOLE_SET_TERMIOS = 1,
	CONSOLE_DISCARD_INPUT,
};

/*
 * The host's terminal does the line editing, with the settings that the program asks for. Requests
 * go one at a time, on CONSOLE_TERMINAL_OUT, and are served after the output before them.
 */
struct console_terminal {
	struct console_input in;
	struct console_output out;
	struct console_termios termios; /* at first the host's, then the enclave's */
	__u64 request;
	__u64 requested;
	__u64 served; /* the host writes this */
};

enum console_event_kind {
	CONSOLE_EVENT_SIGNAL = 1, /* for the program */
	CONSOLE_EVENT_KEY_SIGNAL, /* from a key or a hang-up, for the foreground process group */
	CONSOLE_EVENT_RESIZE,
};

struct console_event {
	__u16 kind;
	__u16 signal;
	__u16 rows, columns;
} __attribute__((aligned(8)));

/* host_boot.console */
struct host_console {
	struct console_input in;
	struct console_output out, err;
	struct console_terminal terminal;
	/* The host writes these. An event that is not read in time is overwritten. */
	__u64 changes;
	__u64 event_count;
	struct console_event events[CONSOLE_EVENT_SLOTS];
	/* The enclave writes these just before HOST_EXIT. */
	struct launch_result result;
	struct launch_memory_result memory_result; /* since version 3 */
	/* Since version 5: the host raises the first, and an enclave that is alive copies it. */
	__u64 pulse_asked, pulse_answered;
};

#endif
