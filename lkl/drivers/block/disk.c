// SPDX-License-Identifier: GPL-2.0
/* Sets up a driver's controller and queues, and shows its disks to Linux as block devices. */
#include "../probe.h"
#include "block.h"

#define MAX_TRANSFER SZ_512K

const char *__init block_add_queue(struct block_controller *controller, struct block_queue *queue)
{
	queue->controller = controller;
	spin_lock_init(&queue->lock);
	controller->queues[controller->queue_count++] = queue;
	return bounce_init(&queue->bounce) ? NULL : "the DMA window is too small";
}

const char *__init block_start(struct block_controller *controller,
			       const struct block_driver *driver, unsigned int queue_depth)
{
	controller->driver = driver;
	controller->queue_depth = queue_depth;
	INIT_LIST_HEAD(&controller->disks);
	controller->poller.poll = block_poll;
	controller->poller.rate = LKL_POLL_EAGER;
	if (driver->collect && lkl_poller_register(&controller->poller))
		return TOO_MANY_DEVICES;
	controller->tags = (struct blk_mq_tag_set){
		.ops = &block_mq_ops,
		.nr_hw_queues = controller->queue_count,
		.queue_depth = queue_depth,
		.cmd_size = driver->request_size,
		.numa_node = NUMA_NO_NODE,
		.flags = BLK_MQ_F_SHOULD_MERGE | BLK_MQ_F_NO_SCHED_BY_DEFAULT,
	};
	return blk_mq_alloc_tag_set(&controller->tags) ? NO_MEMORY : NULL;
}

const char *__init block_take_size(struct block_description *description, u64 untrusted_size,
				   u64 untrusted_sector_size)
{
	if (untrusted_sector_size != SECTOR_SIZE && untrusted_sector_size != SZ_4K)
		return "its sectors must have 512 or 4096 bytes";
	if (untrusted_size % untrusted_sector_size || untrusted_size >> 62)
		return "it has an impossible size";
	description->capacity = untrusted_size >> SECTOR_SHIFT;
	description->sector_size = untrusted_sector_size;
	return NULL;
}

static struct queue_limits __init limits_of(const struct block_description *description)
{
	struct queue_limits limits = {
		.logical_block_size = description->sector_size,
		.max_hw_sectors =
			min_not_zero(description->max_transfer, (u32)MAX_TRANSFER) >> SECTOR_SHIFT,
		.max_write_zeroes_sectors = description->max_zero_sectors,
		/* The copy to the bounce buffer gathers any pieces. */
		.max_segments = USHRT_MAX,
		.max_segment_size = UINT_MAX,
		/* As NVMe drives have it. The copy could take any alignment. */
		.dma_alignment = 3,
	};

	if (description->write_cache) {
		limits.features = BLK_FEAT_WRITE_CACHE;
		if (description->force_unit_access)
			limits.features |= BLK_FEAT_FUA;
	}
	if (description->can_discard) {
		limits.max_hw_discard_sectors = SZ_1G >> SECTOR_SHIFT;
		limits.discard_granularity = PAGE_SIZE;
	}
	return limits;
}

const char *__init block_add_disk(struct block_controller *controller, struct block_disk *disk,
				  const struct block_description *description,
				  const char *name_format, ...)
{
	static const struct block_device_operations operations = { .owner = THIS_MODULE };
	struct queue_limits limits = limits_of(description);
	struct gendisk *gendisk;
	va_list arguments;

	gendisk = blk_mq_alloc_disk(&controller->tags, &limits, disk);
	if (IS_ERR(gendisk))
		return NO_MEMORY;
	disk->controller = controller;
	disk->gendisk = gendisk;
	disk->read_only = description->read_only;
	list_add_tail(&disk->link, &controller->disks);

	va_start(arguments, name_format);
	vsnprintf(gendisk->disk_name, DISK_NAME_LEN, name_format, arguments);
	va_end(arguments);
	gendisk->fops = &operations;
	gendisk->flags |= GENHD_FL_NO_PART;
	set_capacity(gendisk, description->capacity);
	set_disk_ro(gendisk, description->read_only);
	edge_offer(gendisk);
	return add_disk(gendisk) ? NO_MEMORY : NULL;
}
