/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The door of a named run: a few lines, each of which carries one connection at a time between a
 * client on the host and the enclave. Since version 5.
 *
 * The host starts a connection by zeroing the line's positions and raising `opened`. Each side ends
 * it by copying that number, and the line is free again once the enclave has. Positions only grow.
 *
 * The host publishes, increments `changes`, and wakes a CPU. The enclave publishes, fences, and
 * makes HOST_DOOR_NOTIFY (line) if `awaited` asks for it, or if it has closed the line.
 */
#ifndef ABI_DOOR_H
#define ABI_DOOR_H

#include <linux/types.h>

#define DOOR_LINES 4
#define DOOR_RING_SIZE (512 << 10)

#define DOOR_AWAITS_BYTES 1
#define DOOR_AWAITS_ROOM 2

struct door_line {
	/* The enclave writes these. */
	__u64 closed;
	__u64 in_tail, out_head;
	__u64 reserved0[5];
	/* The host writes these. */
	__u64 opened, hung_up;
	__u64 in_head, out_tail;
	__u64 awaited;
	__u64 reserved1[3];
	__u8 in[DOOR_RING_SIZE], out[DOOR_RING_SIZE];
};

/* host_boot.door, or 0 for a run without a name. */
struct host_door {
	__u64 changes;
	__u64 reserved[7];
	struct door_line lines[DOOR_LINES];
};

#endif
