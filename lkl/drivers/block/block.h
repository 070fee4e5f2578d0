/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The block layer that all disk drivers share: SPDK's, io_uring's and that of the host calls.
 *
 * It takes Linux's requests, finds each a place in a queue and a bounce buffer, and moves its data
 * across the enclave's edge. A driver only hands a request to its device, and checks the answers.
 *
 * A controller has queues, and one or more disks that share them. A request goes to the queue of
 * the CPU that dispatches it, and that CPU polls until the queue is empty.
 */
#ifndef LKL_DRIVERS_BLOCK_BLOCK_H
#define LKL_DRIVERS_BLOCK_BLOCK_H

#include <asm/poller.h>

#include "bounce.h"

/* Few, so that the program refills the queue, and the device works, while the rest are decrypted.
 */
#define POLL_BATCH 2

/*
 * A driver puts each of these four inside a structure of its own, which it zeroes. Only the
 * request's must come first there, and is made by Linux.
 */

struct block_queue {
	struct block_controller *controller;
	/* Taken with bottom halves off. A driver may use it too, if CPUs can share its queues. */
	spinlock_t lock;
	unsigned int in_flight, pages_in_flight;
	bool turned_away; /* a request has found no room, and waits for another try */
	bool stirred; /* a request has come or gone since the driver cleared this */
	/* These two are only hints, and are changed without the lock. */
	unsigned int unannounced_pages;
	u64 answer_expected_by;
	struct bounce bounce;
};

struct block_controller {
	struct lkl_poller poller; /* the driver may set `arm` before the start */
	const struct block_driver *driver;
	unsigned int queue_count, queue_depth;
	struct block_queue *queues[NR_CPUS];
	struct blk_mq_tag_set tags;
	struct list_head disks;
};

struct block_disk {
	struct block_controller *controller;
	struct list_head link;
	struct gendisk *gendisk;
	bool read_only;
};

struct block_request {
	struct block_queue *queue;
	char __host *buffer;
	unsigned int pages;
};

/* All but timeout() are called with bottom halves off, and without the queue's lock. */
struct block_driver {
	unsigned int request_size; /* of the structure that starts with a struct block_request */
	unsigned int discard_pages; /* the buffer that a discard needs */
	/*
	 * Puts a request in the queue. The data of a write is in its buffer by now. After
	 * BLK_STS_RESOURCE it comes again later, and after any other error it has failed.
	 */
	blk_status_t (*submit)(struct block_queue *queue, struct request *request);
	/* Optional. Tells the device of the requests that were submitted. */
	void (*announce)(struct block_queue *queue);
	/*
	 * Announces too, ends up to POLL_BATCH requests, and says whether there were any. Without
	 * it, the driver must have a poller of its own.
	 */
	bool (*collect)(struct block_queue *queue);
	/* Optional. Without it a request waits for ever. May sleep. */
	enum blk_eh_timer_return (*timeout)(struct request *request);
};

/* What a driver has found out about a disk, and has checked. */
struct block_description {
	sector_t capacity; /* in Linux's sectors of 512 bytes */
	u32 sector_size;
	u32 max_transfer; /* in bytes, or 0 if the device sets no limit */
	u32 max_zero_sectors; /* for REQ_OP_WRITE_ZEROES, or 0 */
	bool read_only, write_cache, force_unit_access, can_discard;
};

/* Set-up, in this order. Each returns NULL, or why it failed. */
const char *block_add_queue(struct block_controller *controller, struct block_queue *queue);
const char *block_start(struct block_controller *controller, const struct block_driver *driver,
			unsigned int queue_depth);
/* Fills in the capacity and the sector size from the host's word, if they are possible. */
const char *block_take_size(struct block_description *description, u64 untrusted_size,
			    u64 untrusted_sector_size);
const char *__printf(4, 5)
	block_add_disk(struct block_controller *controller, struct block_disk *disk,
		       const struct block_description *description, const char *name_format, ...);

static inline struct block_disk *block_disk_of(const struct request *request)
{
	return request->q->queuedata;
}

static inline char __host *block_buffer_of(struct request *request)
{
	return ((struct block_request *)blk_mq_rq_to_pdu(request))->buffer;
}

/* The rest needs bottom halves off. */

static inline struct block_queue *block_this_queue(const struct block_controller *controller)
{
	unsigned int cpu = smp_processor_id(), count = controller->queue_count;

	return controller->queues[likely(cpu < count) ? cpu : cpu % count];
}

/* The device has answered: copies a read's data in, and frees the request's place and buffer. */
void block_release(struct request *request, blk_status_t status);

/*
 * The same, and ends the request. With interrupts on and outside a hard interrupt, dm-crypt
 * decrypts right here, while the copy is still in the cache.
 */
static inline void block_finish(struct request *request, blk_status_t status)
{
	block_release(request, status);
	blk_mq_end_request(request, status);
}

/* From request.c, for disk.c. */
extern const struct blk_mq_ops block_mq_ops;
bool block_poll(struct lkl_poller *poller);

#endif
