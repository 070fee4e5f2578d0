/* SPDX-License-Identifier: GPL-2.0 */
/* Lets a driver hold back a fresh disk's flushes until the key service knows of their commits. */
#ifndef LKL_DRIVERS_BLOCK_FRESH_ANCHOR_H
#define LKL_DRIVERS_BLOCK_FRESH_ANCHOR_H

#include "system.h"

struct fresh;

struct fresh_anchor {
	/* After the commit's flush has ended. It must not block. */
	void (*committed)(struct fresh_anchor *anchor, u64 commit);
};

/*
 * From now on a flush, or a write with FUA, ends only once its commit is allowed. At first only the
 * commit that the open found is. Later commits go on meanwhile. The disk then stays for good.
 */
struct fresh *fresh_anchor_attach(dev_t device, struct fresh_anchor *anchor);

/* These two work in any context. */

/* Allows this commit and all before it. */
void fresh_allow(struct fresh *disk, u64 commit);
/* Fails all flushes and writes that wait or are yet to come. */
void fresh_revoke(struct fresh *disk);

#endif
