// SPDX-License-Identifier: GPL-2.0
/* Disks with a host call for each request. All share one queue. */
#include "../bounce.h"
#include "calls.h"

struct transfer {
	struct request *request;
	char __host *buffer;
	unsigned int size;
};

static struct transfer transfers[HOST_IO_DISK_CALLS];
static struct blk_mq_tag_set tags;
static DEFINE_SPINLOCK(bounce_lock);
static struct bounce bounce;

void io_disk_answered(unsigned int number, s64 untrusted_result)
{
	struct transfer done = transfers[number - HOST_IO_FIRST_DISK_CALL];
	blk_status_t status = untrusted_result == done.size ? BLK_STS_OK : BLK_STS_IOERR;

	if (req_op(done.request) == REQ_OP_READ && !status)
		bounce_copy(done.request, done.buffer);
	spin_lock(&bounce_lock);
	bounce_give_back(&bounce, done.buffer, DIV_ROUND_UP(done.size, PAGE_SIZE));
	spin_unlock(&bounce_lock);
	blk_mq_end_request(done.request, status);
}

static blk_status_t submit(struct request *request, unsigned long disk)
{
	struct transfer *transfer = &transfers[request->tag];
	struct host_io_call call = {
		.operation = req_op(request) == REQ_OP_READ  ? HOST_IO_READ :
			     req_op(request) == REQ_OP_WRITE ? HOST_IO_WRITE :
							       HOST_IO_FLUSH,
		.disk = disk,
		.offset = (u64)blk_rq_pos(request) << SECTOR_SHIFT,
		.size = blk_rq_bytes(request),
	};

	if (!xts_is_whole(request))
		return BLK_STS_IOERR;
	*transfer = (struct transfer){ .request = request, .size = call.size };
	spin_lock(&bounce_lock);
	transfer->buffer = bounce_take(&bounce, DIV_ROUND_UP(call.size, PAGE_SIZE));
	spin_unlock(&bounce_lock);
	if (!transfer->buffer)
		return BLK_STS_RESOURCE;
	if (call.operation == HOST_IO_WRITE)
		bounce_copy(request, transfer->buffer);
	call.iova = dma_window_iova(transfer->buffer);
	blk_mq_start_request(request);
	io_call_make(HOST_IO_FIRST_DISK_CALL + request->tag, call);
	return BLK_STS_OK;
}

static blk_status_t queue_rq(struct blk_mq_hw_ctx *context, const struct blk_mq_queue_data *data)
{
	blk_status_t status;

	local_bh_disable();
	status = submit(data->rq, (unsigned long)context->queue->queuedata);
	local_bh_enable();
	return status;
}

static const struct blk_mq_ops mq_ops = { .queue_rq = queue_rq };
static const struct block_device_operations block_ops = { .owner = THIS_MODULE };

static const char *__init add_one(unsigned long number, const struct host_io_disk *untrusted)
{
	struct queue_limits limits = {
		.features = BLK_FEAT_WRITE_CACHE,
		.logical_block_size = untrusted->sector_size,
		.max_hw_sectors = SZ_512K >> SECTOR_SHIFT,
		.max_segments = USHRT_MAX,
		.max_segment_size = UINT_MAX,
		.dma_alignment = 3,
	};
	struct gendisk *disk;

	if ((untrusted->sector_size != SECTOR_SIZE && untrusted->sector_size != SZ_4K) ||
	    untrusted->size % untrusted->sector_size || untrusted->size >> 62)
		return "a disk has an impossible size";
	disk = blk_mq_alloc_disk(&tags, &limits, (void *)number);
	if (IS_ERR(disk))
		return "out of memory";
	snprintf(disk->disk_name, DISK_NAME_LEN, "host%lu", number);
	disk->fops = &block_ops;
	disk->flags |= GENHD_FL_NO_PART;
	set_capacity(disk, untrusted->size >> SECTOR_SHIFT);
	set_disk_ro(disk, untrusted->read_only);
	xts_offer(disk);
	return add_disk(disk) ? "out of memory" : NULL;
}

const char *__init io_disks_probe(const struct host_io __host *description)
{
	const char *problem = NULL;

	tags = (struct blk_mq_tag_set){
		.ops = &mq_ops,
		.nr_hw_queues = 1,
		.queue_depth = HOST_IO_DISK_CALLS,
		.numa_node = NUMA_NO_NODE,
		.flags = BLK_MQ_F_SHOULD_MERGE | BLK_MQ_F_NO_SCHED_BY_DEFAULT,
	};
	if (!bounce_init(&bounce) || blk_mq_alloc_tag_set(&tags))
		return "out of memory";
	for (unsigned int number = 0; !problem && number < LAUNCH_MAX_DISKS; number++) {
		struct host_io_disk untrusted;

		copy_from_host(&untrusted, &description->disks[number], sizeof(untrusted));
		if (untrusted.size)
			problem = add_one(number, &untrusted);
	}
	return problem;
}
