/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads and writes a disk image, which is a file or a block device of the host. Requests go either
 * through blocking calls, or through a queue that blocks its caller only to save time.
 */
#ifndef LOADER_DEVICES_IMAGE_IMAGE_H
#define LOADER_DEVICES_IMAGE_IMAGE_H

#include <pthread.h>
#include <sys/uio.h>
#ifdef __CHECKER__
/*
 * The next header defines these again, which compilers allow a system header and sparse does not.
 */
#undef RWF_APPEND
#undef RWF_DSYNC
#undef RWF_HIPRI
#undef RWF_NOWAIT
#undef RWF_SYNC
#endif
#include <linux/fs.h>

#include "loader/devices/device.h"
#include "loader/devices/image/changes.h"

#define IMAGE_MAX_PIECES 256

struct image {
	const char *path;
	int fd;
	uint64_t size; /* a multiple of the sector size */
	unsigned int sector_size;
	bool read_only;
	bool direct;
	bool block_device;
	bool in_memory; /* no read can wait for a disk */

	/* For snapshots, if they were asked for. The descriptor holds no lock. */
	struct changes *changes;
	int reading_fd;

	/* See make_durable() in execute.c. */
	pthread_rwlock_t sync_lock;
	_Atomic int sync_error;
};

enum image_operation {
	IMAGE_READ,
	IMAGE_WRITE,
	IMAGE_FLUSH,
	IMAGE_DISCARD,
	IMAGE_ZERO,
};

struct image_request {
	enum image_operation operation;
	bool durable; /* a write or zeroing must survive a power cut once it is done */
	bool deallocate; /* a zeroing may give the space back */
	int error;
	struct image_request *next;
	struct image_range written; /* for the queue */

	/* Reads and writes use up the offset and the buffers as they go. */
	uint64_t offset;
	unsigned int first, count;
	union {
		struct iovec buffers[IMAGE_MAX_PIECES];
		struct image_range ranges[IMAGE_MAX_PIECES]; /* to discard or to zero */
	};
};

bool image_open(struct image *image, const struct nvme_options *options,
		struct device_error *error);

/* Before the device process is forked. */
bool image_allow_snapshots(struct image *image, struct device_error *error);

/* For a thread of the loader. `device` is the one that serves the image. */
bool image_snapshot(const struct image *image, struct device *device, struct snapshot *snapshot);

/* Whether anybody has it open for writing, this process included, as far as we may know. */
bool image_has_writer(const struct image *image);

/* Blocks to do what is left of the request, and sets its error. For any thread. */
void image_execute(struct image *image, struct image_request *request);

/* Accounts for bytes that were read or written. True if none are left. */
bool image_advance(struct image_request *request, size_t size);

/* For the device's own thread. Requests finish in any order. */

struct image_queue;

struct image_queue *image_queue_create(struct image *image, struct device *device);

/* True if the request is done already. Otherwise image_queue_reap() will return it. */
bool image_queue_submit(struct image_queue *queue, struct image_request *request);

/* Starts the requests that were submitted so far, and returns one that is done, or NULL. */
struct image_request *image_queue_reap(struct image_queue *queue);

/* For device_ops.wait_fd. */
int image_queue_wait_fd(const struct image_queue *queue);

#endif
