// SPDX-License-Identifier: GPL-2.0
/*
 * NVMe disks, through SPDK.
 *
 * A request goes to the queue of the CPU that dispatches it, and that CPU polls until the queue is
 * empty. Its data crosses the enclave's edge once, through a bounce buffer in the DMA window.
 */
#define pr_fmt(format) "nvme: " format

#include <linux/blk-mq.h>
#include <linux/sched/clock.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <asm/poller.h>
#include <asm/run.h>

#include "spdk/disk.h"

#define BOUNCE_PAGES (SZ_4M / PAGE_SIZE)
#define MAX_TRANSFER SZ_512K
/* Within a batch, the device is told early once it has this much to do. */
#define DOORBELL_PAGES (SZ_64K / PAGE_SIZE)
/* Few, so that the program refills the queue, and the drive works, while the rest are decrypted. */
#define POLL_BATCH 2
/*
 * Drives answer a deep queue in bursts, with pauses that outlast an idle CPU's own patience. So it
 * polls on for as long as the data in flight would take at 1 GB/s. A longer wait could cost much:
 * the host may need this very core to finish a write.
 */
#define PATIENCE_NS_PER_PAGE 4096
/* Time also passes while the host has the whole run stopped, so one time-out proves nothing. */
#define MAX_TIMEOUTS 4

struct nvme_queue {
	/* Taken with bottom halves off. Contended only if CPUs outnumber the controller's queues.
	 */
	spinlock_t lock;
	struct spdk_queue *spdk;
	unsigned int in_flight, pages_in_flight;
	unsigned int unannounced_pages;
	bool turned_away;
	u64 answer_expected_by;
	/* The lowest free pages are used first, so that few are resident and those stay cached. */
	char __host *bounce;
	DECLARE_BITMAP(bounce_used, BOUNCE_PAGES);
} ____cacheline_aligned;

struct nvme_disk {
	struct lkl_poller poller;
	struct gendisk *gendisk;
	unsigned int number;
	unsigned int sector_shift; /* from the kernel's sectors to the disk's */
	struct spdk_disk spdk;
	struct blk_mq_tag_set tags;
	struct nvme_queue queues[];
};

struct nvme_request {
	struct spdk_command command;
	struct nvme_queue *queue;
	unsigned int first_page, pages;
	unsigned int timeouts;
};

void *spdk_platform_zalloc(unsigned long size, unsigned long alignment)
{
	/* kmalloc() aligns to the largest power of two that divides the size. */
	return kzalloc(ALIGN(size, max(alignment, 1UL)), GFP_KERNEL);
}

void spdk_platform_free(void *memory)
{
	kfree(memory);
}

u64 spdk_platform_now_ns(void)
{
	return ktime_get_ns();
}

void spdk_platform_relax(void)
{
	host_call(HOST_YIELD, 0, 0, 0, 0);
	cond_resched();
}

static struct nvme_queue *this_cpu_queue(struct nvme_disk *disk)
{
	unsigned int cpu = smp_processor_id();

	return &disk->queues[likely(cpu < disk->spdk.queue_count) ? cpu :
								    cpu % disk->spdk.queue_count];
}

static void copy_bounce(struct request *request, char __host *bounce)
{
	struct req_iterator iterator;
	struct bio_vec piece;

	/* Without high memory, a piece of several pages is contiguous. */
	rq_for_each_bvec(piece, request, iterator) {
		if (req_op(request) == REQ_OP_READ)
			copy_from_host(bvec_virt(&piece), bounce, piece.bv_len);
		else
			copy_to_host(bounce, bvec_virt(&piece), piece.bv_len);
		bounce += piece.bv_len;
	}
}

/* Takes a place in the queue and a bounce buffer, or arranges another try once there is room. */
static bool reserve(struct nvme_disk *disk, struct nvme_queue *queue, struct nvme_request *state)
{
	unsigned long first = 0;
	bool room;

	spin_lock(&queue->lock);
	if (state->pages)
		first = bitmap_find_next_zero_area(queue->bounce_used, BOUNCE_PAGES, 0,
						   state->pages, 0);
	room = first < BOUNCE_PAGES && queue->in_flight < disk->spdk.queue_depth;
	if (room) {
		bitmap_set(queue->bounce_used, first, state->pages);
		WRITE_ONCE(queue->in_flight, queue->in_flight + 1);
		queue->pages_in_flight += state->pages;
		state->queue = queue;
		state->first_page = first;
		state->command.buffer = queue->bounce + first * PAGE_SIZE;
	} else {
		queue->turned_away = true;
	}
	spin_unlock(&queue->lock);
	return room;
}

static void release(struct nvme_disk *disk, struct nvme_request *state)
{
	struct nvme_queue *queue = state->queue;
	bool turned_away;

	spin_lock(&queue->lock);
	bitmap_clear(queue->bounce_used, state->first_page, state->pages);
	WRITE_ONCE(queue->in_flight, queue->in_flight - 1);
	queue->pages_in_flight -= state->pages;
	turned_away = queue->turned_away;
	queue->turned_away = false;
	spin_unlock(&queue->lock);
	if (turned_away)
		blk_mq_run_hw_queues(disk->gendisk->queue, true);
}

static blk_status_t status_of(enum spdk_result result)
{
	switch (result) {
	case SPDK_DONE:
		return BLK_STS_OK;
	case SPDK_NO_SPACE:
		return BLK_STS_NOSPC;
	case SPDK_MEDIUM_ERROR:
		return BLK_STS_MEDIUM;
	case SPDK_UNSUPPORTED:
		return BLK_STS_NOTSUPP;
	default:
		return BLK_STS_IOERR;
	}
}

static void finish(struct nvme_disk *disk, struct nvme_request *state)
{
	struct request *request = blk_mq_rq_from_pdu(state);
	blk_status_t status = status_of(state->command.result);

	if (req_op(request) == REQ_OP_READ && !status)
		copy_bounce(request, state->command.buffer);
	release(disk, state);
	blk_mq_end_request(request, status);
}

/*
 * Rings the doorbell, and ends the requests that are done. With interrupts on and outside a hard
 * interrupt, dm-crypt decrypts right here, while the copy is still in the cache.
 */
static bool poll_queue(struct nvme_disk *disk, struct nvme_queue *queue)
{
	struct spdk_command *done[POLL_BATCH];
	int count;

	spin_lock(&queue->lock);
	count = spdk_queue_poll(queue->spdk, done, POLL_BATCH);
	queue->unannounced_pages = 0;
	spin_unlock(&queue->lock);
	if (count < 0)
		lkl_fail("disk %u: %s", disk->number, spdk_disk_error());
	for (int i = 0; i < count; i++)
		finish(disk, container_of(done[i], struct nvme_request, command));
	return count;
}

/* Whether an idle CPU does better to keep polling than to leave the enclave and sleep. */
static bool worth_waiting(const struct nvme_queue *queue)
{
	return is_idle_task(current) && sched_clock() < READ_ONCE(queue->answer_expected_by) &&
	       !host_read64(&host_cpu(smp_processor_id())->crowded);
}

static bool nvme_poll(struct lkl_poller *poller)
{
	struct nvme_disk *disk = container_of(poller, struct nvme_disk, poller);
	struct nvme_queue *queue = this_cpu_queue(disk);
	bool worked = poll_queue(disk, queue);

	/* After a tick or a kick, the next poll may be far off. */
	if (worked && in_serving_softirq()) {
		for (int i = 0; i < SPDK_QUEUE_DEPTH / POLL_BATCH && poll_queue(disk, queue); i++)
			;
	}
	if (READ_ONCE(queue->in_flight))
		return worked || worth_waiting(queue);
	lkl_poller_stop(poller);
	return worked;
}

static bool translate(const struct nvme_disk *disk, struct request *request,
		      struct nvme_request *state)
{
	struct spdk_command *command = &state->command;

	state->pages = 0;
	state->timeouts = 0;
	command->force_unit_access = request->cmd_flags & REQ_FUA;
	command->deallocate = !(request->cmd_flags & REQ_NOUNMAP);
	command->sector = blk_rq_pos(request) >> disk->sector_shift;
	command->sectors = blk_rq_sectors(request) >> disk->sector_shift;

	switch (req_op(request)) {
	case REQ_OP_READ:
	case REQ_OP_WRITE:
		command->operation = req_op(request) == REQ_OP_READ ? SPDK_READ : SPDK_WRITE;
		state->pages = DIV_ROUND_UP(blk_rq_bytes(request), PAGE_SIZE);
		return true;
	case REQ_OP_FLUSH:
		command->operation = SPDK_FLUSH;
		return true;
	case REQ_OP_DISCARD:
		command->operation = SPDK_DISCARD;
		state->pages = 1;
		return true;
	case REQ_OP_WRITE_ZEROES:
		command->operation = SPDK_ZERO;
		return true;
	default:
		return false;
	}
}

static blk_status_t submit(struct nvme_disk *disk, struct request *request, bool last)
{
	struct nvme_request *state = blk_mq_rq_to_pdu(request);
	struct nvme_queue *queue = this_cpu_queue(disk);
	bool submitted, announce;

	if (!translate(disk, request, state))
		return BLK_STS_NOTSUPP;
	/* Not BLK_STS_DEV_RESOURCE: room may come before blk-mq has put the request back in line.
	 */
	if (!reserve(disk, queue, state))
		return BLK_STS_RESOURCE;
	if (req_op(request) == REQ_OP_WRITE)
		copy_bounce(request, state->command.buffer);
	blk_mq_start_request(request);

	spin_lock(&queue->lock);
	submitted = spdk_queue_submit(queue->spdk, &state->command);
	WRITE_ONCE(queue->answer_expected_by,
		   sched_clock() + queue->pages_in_flight * PATIENCE_NS_PER_PAGE);
	queue->unannounced_pages += state->pages;
	announce = last || queue->unannounced_pages >= DOORBELL_PAGES;
	spin_unlock(&queue->lock);
	if (!submitted) {
		release(disk, state);
		return BLK_STS_IOERR;
	}
	lkl_poller_start(&disk->poller);
	if (announce)
		poll_queue(disk, queue);
	return BLK_STS_OK;
}

static blk_status_t nvme_queue_rq(struct blk_mq_hw_ctx *context,
				  const struct blk_mq_queue_data *data)
{
	blk_status_t status;

	local_bh_disable();
	status = submit(context->queue->queuedata, data->rq, data->last);
	local_bh_enable();
	return status;
}

static void nvme_commit_rqs(struct blk_mq_hw_ctx *context)
{
	struct nvme_disk *disk = context->queue->queuedata;

	local_bh_disable();
	poll_queue(disk, this_cpu_queue(disk));
	local_bh_enable();
}

/*
 * A command that is given up could still overwrite later data, so a disk that stays silent ends the
 * run. The file system's journal then covers it, as it would a power cut.
 */
static enum blk_eh_timer_return nvme_timeout(struct request *request)
{
	struct nvme_request *state = blk_mq_rq_to_pdu(request);
	struct nvme_disk *disk = request->q->queuedata;

	if (++state->timeouts == MAX_TIMEOUTS)
		lkl_fail("disk %u has not completed a command in %u ms", disk->number,
			 jiffies_to_msecs(request->timeout) * MAX_TIMEOUTS);
	pr_warn_ratelimited("disk %u is slow to complete a command\n", disk->number);
	return BLK_EH_RESET_TIMER;
}

static const struct blk_mq_ops nvme_mq_ops = {
	.queue_rq = nvme_queue_rq,
	.commit_rqs = nvme_commit_rqs,
	.timeout = nvme_timeout,
};

static const struct block_device_operations nvme_block_ops = {
	.owner = THIS_MODULE,
};

static struct queue_limits __init limits_of(const struct spdk_disk *spdk)
{
	struct queue_limits limits = {
		.logical_block_size = spdk->sector_size,
		.max_hw_sectors = min_t(u32, spdk->max_transfer, MAX_TRANSFER) >> SECTOR_SHIFT,
		.max_segments = USHRT_MAX,
		.max_segment_size = UINT_MAX,
		/* As other NVMe drives have it. The copy could take any alignment. */
		.dma_alignment = 3,
	};

	if (spdk->write_cache)
		limits.features = BLK_FEAT_WRITE_CACHE | BLK_FEAT_FUA;
	if (spdk->can_discard) {
		limits.max_hw_discard_sectors = SZ_1G >> SECTOR_SHIFT;
		limits.discard_granularity = PAGE_SIZE;
	}
	if (spdk->can_zero)
		limits.max_write_zeroes_sectors = SPDK_MAX_ZERO_SECTORS;
	return limits;
}

static int __init add_block_device(struct nvme_disk *disk)
{
	struct queue_limits limits = limits_of(&disk->spdk);
	int error;

	disk->tags = (struct blk_mq_tag_set){
		.ops = &nvme_mq_ops,
		.nr_hw_queues = disk->spdk.queue_count,
		.queue_depth = disk->spdk.queue_depth,
		.cmd_size = sizeof(struct nvme_request),
		.numa_node = NUMA_NO_NODE,
		.flags = BLK_MQ_F_SHOULD_MERGE | BLK_MQ_F_NO_SCHED_BY_DEFAULT,
	};
	error = blk_mq_alloc_tag_set(&disk->tags);
	if (error)
		return error;
	disk->gendisk = blk_mq_alloc_disk(&disk->tags, &limits, disk);
	if (IS_ERR(disk->gendisk))
		return PTR_ERR(disk->gendisk);

	snprintf(disk->gendisk->disk_name, DISK_NAME_LEN, "nvme%un1", disk->number);
	disk->gendisk->fops = &nvme_block_ops;
	disk->gendisk->flags |= GENHD_FL_NO_PART;
	set_capacity(disk->gendisk, disk->spdk.sectors << disk->sector_shift);
	set_disk_ro(disk->gendisk, disk->spdk.read_only);
	return add_disk(disk->gendisk);
}

static const char *__init probe(const struct pci_function *function, unsigned int number)
{
	struct nvme_disk *disk = kzalloc(struct_size(disk, queues, nr_cpu_ids), GFP_KERNEL);
	const char *problem;

	if (!disk)
		return "out of memory; raise --memory";
	problem = spdk_disk_open(&disk->spdk, function, nr_cpu_ids);
	if (problem)
		return problem;
	disk->number = number;
	disk->sector_shift = ilog2(disk->spdk.sector_size) - SECTOR_SHIFT;

	for (unsigned int i = 0; i < disk->spdk.queue_count; i++) {
		struct nvme_queue *queue = &disk->queues[i];

		spin_lock_init(&queue->lock);
		queue->spdk = disk->spdk.queues[i];
		queue->bounce = dma_window_alloc(BOUNCE_PAGES * PAGE_SIZE, 0);
		if (!queue->bounce)
			return "the DMA window is too small";
	}

	disk->poller = (struct lkl_poller){ .poll = nvme_poll, .rate = LKL_POLL_EAGER };
	if (lkl_poller_register(&disk->poller))
		return "there are too many devices";
	return add_block_device(disk) ? "out of memory; raise --memory" : NULL;
}

static int __init nvme_init(void)
{
	const char *problem = pci_functions_init();
	const struct pci_function *function;
	unsigned int number = 0;

	if (problem)
		lkl_fail("%s", problem);
	for (unsigned int i = 0; (function = pci_function(i)); i++) {
		if (function->class_code != HOST_PCI_CLASS_NVME)
			continue;
		problem = probe(function, number);
		if (problem)
			lkl_fail("cannot start disk %u: %s", number, problem);
		number++;
	}
	return 0;
}
device_initcall(nvme_init);
