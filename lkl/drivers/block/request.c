// SPDX-License-Identifier: GPL-2.0
/* The path of a request, from Linux to a driver and back. block.h describes the layer. */
#include <linux/sched.h>
#include <linux/sched/clock.h>

#include "block.h"

/* Within a batch, the device is told early once it has this much to do. */
#define EARLY_PAGES (SZ_64K / PAGE_SIZE)
/*
 * Drives answer a deep queue in bursts, with pauses that outlast an idle CPU's own patience. So it
 * polls on for as long as the data in flight would take at 1 GB/s. A longer wait could cost much:
 * the host may need this very core to finish a write.
 */
#define PATIENCE_NS_PER_PAGE 4096

static unsigned int pages_for(const struct block_driver *driver, const struct request *request)
{
	switch (req_op(request)) {
	case REQ_OP_READ:
	case REQ_OP_WRITE:
		return DIV_ROUND_UP(blk_rq_bytes(request), PAGE_SIZE);
	case REQ_OP_DISCARD:
		return driver->discard_pages;
	default:
		return 0;
	}
}

/* Takes a place in the queue and a bounce buffer, or arranges another try once there is room. */
static bool reserve(struct block_queue *queue, struct block_request *state, unsigned int pages)
{
	char __host *buffer = NULL;

	spin_lock(&queue->lock);
	if (queue->in_flight < queue->controller->queue_depth)
		buffer = bounce_take(&queue->bounce, pages);
	if (buffer) {
		WRITE_ONCE(queue->in_flight, queue->in_flight + 1);
		WRITE_ONCE(queue->pages_in_flight, queue->pages_in_flight + pages);
		queue->stirred = true;
		*state = (struct block_request){ .queue = queue, .buffer = buffer, .pages = pages };
	} else {
		queue->turned_away = true;
	}
	spin_unlock(&queue->lock);
	return buffer;
}

/*
 * Undoes reserve(). Those that were turned away get another try, unless this request is joining
 * them: it would then try again at once, and for as long as the driver has no room.
 */
static void unreserve(const struct block_request *state, bool is_turned_away)
{
	struct block_queue *queue = state->queue;
	struct block_disk *disk;
	bool others_wait;

	spin_lock(&queue->lock);
	bounce_give_back(&queue->bounce, state->buffer, state->pages);
	WRITE_ONCE(queue->in_flight, queue->in_flight - 1);
	WRITE_ONCE(queue->pages_in_flight, queue->pages_in_flight - state->pages);
	queue->stirred = true;
	others_wait = queue->turned_away;
	queue->turned_away = is_turned_away;
	spin_unlock(&queue->lock);
	if (!others_wait || is_turned_away)
		return;
	list_for_each_entry(disk, &queue->controller->disks, link)
		blk_mq_run_hw_queues(disk->gendisk->queue, true);
}

void block_release(struct request *request, blk_status_t status)
{
	const struct block_request *state = blk_mq_rq_to_pdu(request);

	if (req_op(request) == REQ_OP_READ && !status)
		bounce_copy(request, state->buffer);
	unreserve(state, false);
}

static blk_status_t submit(struct block_queue *queue, struct request *request)
{
	struct block_controller *controller = queue->controller;
	struct block_request *state = blk_mq_rq_to_pdu(request);
	unsigned int pages = pages_for(controller->driver, request);
	blk_status_t status;

	if (!edge_is_whole(request))
		return BLK_STS_IOERR;
	/* Linux only warns of a write to a disk that is read-only. */
	if (unlikely(block_disk_of(request)->read_only) && op_is_write(req_op(request)))
		return BLK_STS_IOERR;
	/* Not BLK_STS_DEV_RESOURCE: room may come before the request is back in line. */
	if (!reserve(queue, state, pages))
		return BLK_STS_RESOURCE;
	if (req_op(request) == REQ_OP_WRITE)
		bounce_copy(request, state->buffer);
	blk_mq_start_request(request);
	status = controller->driver->submit(queue, request);
	if (status) {
		unreserve(state, status == BLK_STS_RESOURCE);
		return status;
	}

	/* Another CPU may have ended the request by now. */
	WRITE_ONCE(queue->unannounced_pages, READ_ONCE(queue->unannounced_pages) + pages);
	if (controller->driver->collect) {
		WRITE_ONCE(queue->answer_expected_by,
			   sched_clock() +
				   READ_ONCE(queue->pages_in_flight) * PATIENCE_NS_PER_PAGE);
		lkl_poller_start(&controller->poller);
	}
	return BLK_STS_OK;
}

static void announce(struct block_queue *queue)
{
	const struct block_driver *driver = queue->controller->driver;

	WRITE_ONCE(queue->unannounced_pages, 0);
	if (driver->announce)
		driver->announce(queue);
}

static blk_status_t block_queue_rq(struct blk_mq_hw_ctx *context,
				   const struct blk_mq_queue_data *data)
{
	const struct block_disk *disk = context->queue->queuedata;
	struct block_queue *queue;
	blk_status_t status;

	local_bh_disable();
	queue = block_this_queue(disk->controller);
	status = submit(queue, data->rq);
	/* After a failure Linux calls block_commit_rqs() for those that came before. */
	if (!status && (data->last || READ_ONCE(queue->unannounced_pages) >= EARLY_PAGES))
		announce(queue);
	local_bh_enable();
	return status;
}

static void block_commit_rqs(struct blk_mq_hw_ctx *context)
{
	const struct block_disk *disk = context->queue->queuedata;

	local_bh_disable();
	announce(block_this_queue(disk->controller));
	local_bh_enable();
}

static enum blk_eh_timer_return block_timeout(struct request *request)
{
	const struct block_driver *driver = block_disk_of(request)->controller->driver;

	return driver->timeout ? driver->timeout(request) : BLK_EH_RESET_TIMER;
}

const struct blk_mq_ops block_mq_ops = {
	.queue_rq = block_queue_rq,
	.commit_rqs = block_commit_rqs,
	.timeout = block_timeout,
};

/* Whether an idle CPU does better to keep polling than to leave the enclave and sleep. */
static bool is_worth_waiting(const struct block_queue *queue)
{
	return is_idle_task(current) && sched_clock() < READ_ONCE(queue->answer_expected_by) &&
	       !host_read64(&host_cpu(smp_processor_id())->crowded);
}

bool block_poll(struct lkl_poller *poller)
{
	struct block_controller *controller = container_of(poller, struct block_controller, poller);
	struct block_queue *queue = block_this_queue(controller);
	bool worked;

	/* This announces too, since the task that began a batch may have moved to another CPU. */
	WRITE_ONCE(queue->unannounced_pages, 0);
	worked = controller->driver->collect(queue);
	/* After a tick or a kick, the next poll may be far off. */
	if (worked && in_serving_softirq()) {
		for (unsigned int taken = 0; taken < controller->queue_depth; taken += POLL_BATCH) {
			if (!controller->driver->collect(queue))
				break;
		}
	}
	if (READ_ONCE(queue->in_flight))
		return worked || is_worth_waiting(queue);
	lkl_poller_stop(poller);
	return worked;
}
