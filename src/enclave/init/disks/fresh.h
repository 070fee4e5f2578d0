/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel says of a fresh disk (lkl/drivers/block/fresh/target.c). */
#ifndef ENCLAVE_INIT_DISKS_FRESH_H
#define ENCLAVE_INIT_DISKS_FRESH_H

#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

/*
 * A run's identifier and a commit's number name a disk's contents. Numbers only rise, across runs
 * too. Before its first write a run stores its own identifier with the number that it found.
 */
struct fresh_status {
	dev_t device;
	__u8 found_run[16];
	__u64 found_commit;
	__u8 run[16];
	__u64 commit; /* the newest that is durable */
	int error; /* after which nothing more was written, or 0 */
	bool is_altered; /* a tag has failed */
	char cipher_driver[32];
};

/* False if the mapping is no fresh disk. */
bool fresh_read_status(const char *mapping, struct fresh_status *status);

#endif
