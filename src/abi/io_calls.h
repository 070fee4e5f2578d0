/* SPDX-License-Identifier: GPL-2.0 */
/*
 * I/O by host calls, as older runtimes do it. It is a baseline for experiments, and a production
 * enclave ignores it. It is listed among the PCI functions, and its BAR 0 holds a struct host_io.
 *
 * The enclave fills in a call and sets its state. Either a host thread finds it, or the enclave
 * leaves with HOST_IO_CALL(number). The host sets the result, and then the state.
 */
#ifndef ABI_IO_CALLS_H
#define ABI_IO_CALLS_H

#include <linux/types.h>

#include "abi/launch.h"

#define HOST_PCI_CLASS_IO_CALLS 0xff0001

/* The numbers of the calls: one for each direction of the card, and the rest for all disks. */
#define HOST_IO_SENDING 0
#define HOST_IO_RECEIVING 1
#define HOST_IO_FIRST_DISK_CALL 2
#define HOST_IO_DISK_CALLS 32
#define HOST_IO_CALLS (HOST_IO_FIRST_DISK_CALL + HOST_IO_DISK_CALLS)

/* A packet is a struct virtio_net_hdr_v1 and a frame. */
#define HOST_IO_PACKET_ROOM (68 << 10)
#define HOST_IO_DMA_SIZE ((4 << 20) + 2 * HOST_IO_PACKET_ROOM)

enum host_io_operation {
	HOST_IO_READ,
	HOST_IO_WRITE,
	HOST_IO_FLUSH,
	HOST_IO_SEND,
	HOST_IO_RECEIVE, /* with no packet at hand, it is answered later in either mode */
};

enum host_io_state {
	HOST_IO_FREE,
	HOST_IO_ASKED,
	HOST_IO_TAKEN,
	HOST_IO_ANSWERED,
};

struct host_io_call {
	__u64 state;
	__u64 operation, disk, offset;
	__u64 iova, size;
	__s64 result; /* a size, or a negated error number */
	__u64 reserved;
};

struct host_io {
	struct host_io_call calls[HOST_IO_CALLS];
	__u64 is_queued; /* host threads look for the calls */
	__u64 has_card;
	__u8 mac[8];
	struct host_io_disk {
		__u64 size; /* in bytes, or 0 past the last disk */
		__u64 sector_size;
		__u64 read_only;
	} disks[LAUNCH_MAX_DISKS];
};

#endif
