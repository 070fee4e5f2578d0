/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How init directs the kernel's anchoring thread. CONTROL_ANCHOR starts it, and returns a
 * descriptor for the requests below. That is readable while the status has news.
 */
#ifndef ENCLAVE_CONTROL_ANCHOR_H
#define ENCLAVE_CONTROL_ANCHOR_H

#include <linux/ioctl.h>

#include "abi/key_service.h"

#define ANCHOR_MAX_CERTIFICATE 65536

/* What the key service gives a run whose claim it accepts. */
struct anchor_session {
	__u8 name[16];
	__u8 key[32];
};

/* By the number of the disk. */
struct anchor_commits {
	__u64 of_disk[LAUNCH_MAX_DISKS];
};

struct control_anchor {
	struct anchor_session session;
	struct anchor_commits found;
	__u32 devices[LAUNCH_MAX_DISKS]; /* 0 unless the disk is fresh */
	__u32 lag;
	__s32 socket; /* bound, for UDP over both versions of IP */
	__u32 server_count, first_server;
	struct launch_endpoint servers[KEY_SERVICE_MAX_SERVERS];
};

struct anchor_status {
	__u32 reason; /* why anchoring has stopped and the disks fail, or REASON_NONE */
	__u32 is_silent; /* the service has not answered for some seconds */
	__u32 has_ended; /* it has confirmed ANCHOR_END */
	__u32 has_certificate; /* a new one is ready */
};

struct anchor_certificate {
	__u32 size;
	char pem[ANCHOR_MAX_CERTIFICATE];
};

#define ANCHOR_PIECE_SIZE 240
#define ANCHOR_OUTPUT_PARTS 16

/* Text is padded with NULs. */
struct anchor_last_words {
	__u32 status; /* 0 if there is nothing to tell */
	__u32 has_output;
	char cause[ANCHOR_PIECE_SIZE];
	/* All of it is sent, so that the host does not learn how much there is. */
	char output[ANCHOR_OUTPUT_PARTS * ANCHOR_PIECE_SIZE];
};

struct anchor_end {
	struct anchor_commits commits;
	struct anchor_last_words words;
};

#define ANCHOR_STATUS _IOR('A', 0, struct anchor_status)
/* (struct anchor_certificate) */
#define ANCHOR_TAKE_CERTIFICATE _IO('A', 1)
/* Fails the flushes that wait, and all later writes. */
#define ANCHOR_GIVE_UP _IO('A', 2)
/* Lets flushes end unanchored. Only for when no process is left that could tell anybody. */
#define ANCHOR_STOP_HOLDING _IO('A', 3)
/* Anchors the last commits, and releases the lease. */
#define ANCHOR_END _IOW('A', 4, struct anchor_end)

#endif
