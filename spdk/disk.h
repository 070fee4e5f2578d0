/* SPDX-License-Identifier: GPL-2.0 */
/* All that the kernel sees of SPDK: an NVMe controller's first namespace, as a disk with queues. */
#ifndef SPDK_DISK_H
#define SPDK_DISK_H

#include "abi/layout.h"
#include "enclave/pci.h"

#define SPDK_QUEUE_DEPTH 128
#define SPDK_MAX_ZERO_SECTORS 0x10000

struct spdk_queue;

/* Checked, private and fixed. Sectors are the disk's own. */
struct spdk_disk {
	__u64 sectors;
	__u32 sector_size;
	__u32 max_transfer; /* in bytes, a multiple of the page size */
	_Bool read_only, write_cache, can_discard, can_zero;
	unsigned int queue_depth;
	unsigned int queue_count;
	struct spdk_queue *queues[ENCLAVE_MAX_CPUS];
};

enum spdk_operation {
	SPDK_READ,
	SPDK_WRITE,
	SPDK_FLUSH,
	SPDK_DISCARD,
	SPDK_ZERO,
};

enum spdk_result {
	SPDK_DONE,
	SPDK_NO_SPACE,
	SPDK_MEDIUM_ERROR,
	SPDK_UNSUPPORTED,
	SPDK_FAILED,
};

struct spdk_command {
	enum spdk_operation operation;
	_Bool force_unit_access;
	_Bool deallocate; /* for SPDK_ZERO */
	__u64 sector;
	__u32 sectors;
	/* Whole pages of the DMA window: the data, or for SPDK_DISCARD a page of scratch space. */
	void __host *buffer;

	enum spdk_result result;
	struct spdk_queue *queue; /* set on submission */
};

/*
 * Starts the controller with up to this many queues. One call at a time, in task context. Returns
 * NULL, or the cause of a failure, after which the controller is of no use.
 */
const char *spdk_disk_open(struct spdk_disk *disk, const struct pci_function *function,
			   unsigned int queues);

/* The rest needs the caller's lock on the queue, and never waits or allocates. */

/*
 * False if the command is malformed, or if queue_depth commands are outstanding. The controller is
 * told of it by the next spdk_queue_poll().
 */
_Bool spdk_queue_submit(struct spdk_queue *queue, struct spdk_command *command);

/*
 * Collects up to `most` commands that are done, and returns how many. A negative number means that
 * the controller broke the protocol, and that spdk_disk_error() says how.
 */
int spdk_queue_poll(struct spdk_queue *queue, struct spdk_command **done, unsigned int most);
const char *spdk_disk_error(void);

/* The user of this header provides these, and vsnprintf(). Only spdk_disk_open() calls them. */
void *spdk_platform_zalloc(unsigned long size, unsigned long alignment);
void spdk_platform_free(void *memory);
__u64 spdk_platform_now_ns(void);
void spdk_platform_relax(void); /* in each turn of a wait for the controller */

#endif
