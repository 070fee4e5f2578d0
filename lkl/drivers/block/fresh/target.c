// SPDX-License-Identifier: GPL-2.0
/*
 * The device-mapper target:
 *
 *   fresh KEY DEVICE OFFSET [format BLOCKS | grow BLOCKS | verify | salvage]
 *
 * Only the superblock knows the disk's size, so the target sets its own length. Its status is
 *
 *   FOUND_RUN FOUND_COMMIT RUN COMMIT ERRNO FORGERIES CACHE_BYTES CIPHER
 */
#include <linux/mm.h>
#include <linux/shrinker.h>

#include "cipher.h"
#include "target.h"

#define DM_MSG_PREFIX "fresh"

#define CHORES_PAUSE (5 * HZ)
#define TIDY_PAUSE (HZ / 20)
#define MEMORY_PER_CACHE 16
#define NODE_SIZE (FRESH_BLOCK + roundup_pow_of_two(sizeof(struct node)) + sizeof(void *))

static LIST_HEAD(targets);
static DEFINE_MUTEX(targets_lock);
static unsigned long node_limit;

unsigned long system_node_limit(void)
{
	return READ_ONCE(node_limit);
}

static void set_listed(struct target *target, bool is_listed)
{
	guard(mutex)(&targets_lock);
	if (is_listed)
		list_add(&target->link, &targets);
	else
		list_del(&target->link);
	WRITE_ONCE(node_limit, totalram_pages() * PAGE_SIZE / MEMORY_PER_CACHE / NODE_SIZE /
				       max(list_count_nodes(&targets), 1UL));
}

void system_start_job(struct fresh *disk, enum job job)
{
	struct target *target = target_of(disk);

	if (job == JOB_CHORES)
		mod_delayed_work(target->jobs, &target->chores, 0);
	else if (job == JOB_CHORES_LATER)
		queue_delayed_work(target->jobs, &target->chores, CHORES_PAUSE);
	else if (job == JOB_TIDY)
		queue_delayed_work(target->jobs, &target->tidy, TIDY_PAUSE);
	else
		queue_work(target->jobs, job == JOB_RESUME ? &target->resume : &target->commit);
}

static void resume_work(struct work_struct *work)
{
	struct blk_plug plug;

	blk_start_plug(&plug);
	fresh_resume_job(&container_of(work, struct target, resume)->disk);
	blk_finish_plug(&plug);
}

static void commit_work(struct work_struct *work)
{
	fresh_commit_job(&container_of(work, struct target, commit)->disk);
}

static void tidy_work(struct work_struct *work)
{
	fresh_tidy_job(&container_of(work, struct target, tidy.work)->disk);
}

static void chores_work(struct work_struct *work)
{
	fresh_chores_job(&container_of(work, struct target, chores.work)->disk);
}

static unsigned long count_nodes(struct shrinker *shrinker, struct shrink_control *control)
{
	return fresh_spare_nodes(shrinker->private_data) ?: SHRINK_EMPTY;
}

static unsigned long scan_nodes(struct shrinker *shrinker, struct shrink_control *control)
{
	return fresh_drop_nodes(shrinker->private_data, control->nr_to_scan) ?: SHRINK_STOP;
}

static void on_done(struct fresh_request *request, int error)
{
	struct bio *bio = dm_bio_from_per_bio_data(request, sizeof(*request));

	if (error == -EBADMSG)
		DMERR_LIMIT("%s: block %llu, or one soon after, fails its check",
			    dm_device_name(target_of(request->disk)->mapping), request->block);
	bio->bi_status = errno_to_blk_status(error);
	bio_endio(bio);
}

static int fresh_map(struct dm_target *ti, struct bio *bio)
{
	struct fresh_request *request = dm_per_bio_data(bio, sizeof(*request));
	sector_t sector = dm_target_offset(ti, bio->bi_iter.bi_sector);
	struct target *target = ti->private;

	*request = (struct fresh_request){ &target->disk, OP_FLUSH, .done = on_done };
	if (bio_sectors(bio)) {
		if ((sector | bio_sectors(bio)) % SECTORS_PER_BLOCK)
			return DM_MAPIO_KILL;
		request->operation = bio_op(bio) == REQ_OP_READ ? OP_READ : OP_WRITE;
		request->is_durable = bio->bi_opf & REQ_FUA;
		request->block = sector / SECTORS_PER_BLOCK;
		request->count = min_t(u64, bio_sectors(bio) / SECTORS_PER_BLOCK,
				       FANOUT - request->block % FANOUT);
		if (request->count * SECTORS_PER_BLOCK < bio_sectors(bio))
			dm_accept_partial_bio(bio, request->count * SECTORS_PER_BLOCK);
	}
	/* What was discarded reads as zeros, so that is how zeros are written too. */
	if (bio_op(bio) == REQ_OP_DISCARD || bio_op(bio) == REQ_OP_WRITE_ZEROES) {
		request->operation = OP_DISCARD;
		cond_resched();
	}
	fresh_submit(request);
	return DM_MAPIO_SUBMITTED;
}

static void fresh_postsuspend(struct dm_target *ti)
{
	struct target *target = ti->private;

	disable_delayed_work_sync(&target->tidy);
	disable_delayed_work_sync(&target->chores);
	flush_work(&target->commit);
	fresh_settle(&target->disk);
	target->is_suspended = true;
}

static void fresh_resume(struct dm_target *ti)
{
	struct target *target = ti->private;

	if (target->is_suspended) {
		enable_delayed_work(&target->tidy);
		enable_and_queue_work(target->jobs, &target->chores.work);
	}
	target->is_suspended = false;
}

static void fresh_dtr(struct dm_target *ti)
{
	struct target *target = ti->private;

	shrinker_free(target->shrinker);
	if (target->jobs) {
		disable_delayed_work_sync(&target->tidy);
		disable_delayed_work_sync(&target->chores);
		destroy_workqueue(target->jobs);
		fresh_close(&target->disk);
	}
	if (target->disk.cipher)
		cipher_destroy(target->disk.cipher);
	bioset_exit(&target->bios);
	if (target->device)
		dm_put_device(ti, target->device);
	set_listed(target, false);
	kfree(target);
}

static int parse_order(unsigned int count, char **words, u64 *blocks)
{
	static const char *const names[] = {
		[ORDER_OPEN] = "open",	   [ORDER_FORMAT] = "format",	[ORDER_GROW] = "grow",
		[ORDER_VERIFY] = "verify", [ORDER_SALVAGE] = "salvage",
	};
	int order = count ? match_string(names, ARRAY_SIZE(names), *words) : ORDER_OPEN;

	if (order == ORDER_FORMAT || order == ORDER_GROW)
		return count == 2 && !kstrtou64(words[1], 10, blocks) ? order : -EINVAL;
	return count <= 1 ? order : -EINVAL;
}

static int take_key(struct target *target, char *text)
{
	struct cipher *cipher = ERR_PTR(-EINVAL);
	u8 key[VOLUME_KEY_SIZE];

	if (strlen(text) == 2 * sizeof(key) && !hex2bin(key, text, sizeof(key)))
		cipher = cipher_create(key);
	memzero_explicit(key, sizeof(key));
	memzero_explicit(text, strlen(text));
	if (!IS_ERR(cipher))
		target->disk.cipher = cipher;
	return PTR_ERR_OR_ZERO(cipher);
}

static int take_device(struct dm_target *ti, const char *path, const char *offset)
{
	struct target *target = ti->private;
	blk_mode_t mode = dm_table_get_mode(ti->table);
	int error = kstrtou64(offset, 10, &target->offset) ?:
			    dm_get_device(ti, path, mode, &target->device);

	if (error)
		return error;
	if (target->offset % SECTORS_PER_BLOCK ||
	    target->offset > bdev_nr_sectors(target->device->bdev))
		return -ERANGE;
	target->disk.is_writable = mode & BLK_OPEN_WRITE;
	target->disk.places =
		(bdev_nr_sectors(target->device->bdev) - target->offset) / SECTORS_PER_BLOCK;
	return device_init(target);
}

static int open_target(struct dm_target *ti, unsigned int count, char **words)
{
	struct target *target = ti->private;
	u64 blocks = 0;
	int order = count < 3 ? -EINVAL : parse_order(count - 3, words + 3, &blocks), error;

	if (order < 0)
		return order;
	error = take_key(target, words[0]) ?: take_device(ti, words[1], words[2]);
	if (error)
		return error;
	target->shrinker = shrinker_alloc(0, "dm-fresh");
	if (!target->shrinker)
		return -ENOMEM;
	target->jobs = alloc_workqueue("fresh", WQ_MEM_RECLAIM | WQ_HIGHPRI, 0);
	if (!target->jobs)
		return -ENOMEM;
	error = fresh_open(&target->disk, order, blocks);
	if (error)
		return error;
	target->shrinker->count_objects = count_nodes;
	target->shrinker->scan_objects = scan_nodes;
	target->shrinker->private_data = &target->disk;
	shrinker_register(target->shrinker);
	return 0;
}

static int fresh_ctr(struct dm_target *ti, unsigned int count, char **words)
{
	struct target *target;
	int error;

	/* A second target would recover the disk while the first writes to it. */
	ti->error = "The device has a table already";
	if (get_capacity(dm_disk(dm_table_get_md(ti->table))))
		return -EBUSY;
	ti->error = "Cannot open the disk";
	ti->private = target = kzalloc(sizeof(*target), GFP_KERNEL);
	if (!target)
		return -ENOMEM;
	target->mapping = dm_table_get_md(ti->table);
	INIT_WORK(&target->resume, resume_work);
	INIT_WORK(&target->commit, commit_work);
	INIT_DELAYED_WORK(&target->tidy, tidy_work);
	INIT_DELAYED_WORK(&target->chores, chores_work);
	set_listed(target, true);
	error = open_target(ti, count, words);
	if (error) {
		fresh_dtr(ti);
		return error;
	}
	ti->len = target->disk.blocks * SECTORS_PER_BLOCK;
	ti->per_io_data_size = sizeof(struct fresh_request);
	ti->num_flush_bios = ti->num_discard_bios = ti->num_write_zeroes_bios = 1;
	ti->flush_supported = ti->discards_supported = ti->fua_flushes_all = true;
	return 0;
}

static void fresh_status(struct dm_target *ti, status_type_t type, unsigned int flags, char *result,
			 unsigned int maxlen)
{
	const struct target *target = ti->private;
	const struct fresh *disk = &target->disk;
	unsigned int sz = 0;

	if (type == STATUSTYPE_INFO)
		DMEMIT("%*phN %llu %*phN %llu %d %llu %lu %s", FRESH_ID_SIZE, disk->found.run,
		       disk->found.commit, FRESH_ID_SIZE, disk->run, disk->commit, -disk->error,
		       disk->forgeries, disk->node_count * NODE_SIZE, cipher_name(disk->cipher));
	else
		DMEMIT("- %s %llu", target->device->name, target->offset);
}

static int fresh_iterate_devices(struct dm_target *ti, iterate_devices_callout_fn callout,
				 void *data)
{
	struct target *target = ti->private;

	return callout(ti, target->device, target->offset,
		       places_for(target->disk.blocks) * SECTORS_PER_BLOCK, data);
}

static void fresh_io_hints(struct dm_target *ti, struct queue_limits *limits)
{
	limits->logical_block_size = limits->physical_block_size = FRESH_BLOCK;
	limits->io_min = limits->discard_granularity = FRESH_BLOCK;
	limits->dma_alignment = FRESH_BLOCK - 1;
	limits->max_hw_discard_sectors = limits->max_write_zeroes_sectors = SZ_1G >> SECTOR_SHIFT;
}

struct fresh *fresh_anchor_attach(dev_t device, struct fresh_anchor *anchor)
{
	struct target *target;

	guard(mutex)(&targets_lock);
	list_for_each_entry(target, &targets, link) {
		struct gendisk *gendisk = dm_disk(target->mapping);
		struct fresh *disk = &target->disk;
		struct file *opened;

		if (disk_devt(gendisk) != device || !get_capacity(gendisk))
			continue;
		if (disk->anchor || disk->has_begun)
			return ERR_PTR(-EBUSY);
		/* A device that is open cannot be removed. */
		opened = bdev_file_open_by_dev(device, BLK_OPEN_READ, NULL, NULL);
		if (IS_ERR(opened))
			return ERR_CAST(opened);
		with_lock(disk) {
			disk->anchor = anchor;
			disk->allowed = disk->found.commit;
		}
		return disk;
	}
	return ERR_PTR(-ENODEV);
}

static struct target_type fresh_target = {
	.name = "fresh",
	.version = { 1, 0, 0 },
	.features = DM_TARGET_SINGLETON | DM_TARGET_IMMUTABLE,
	.ctr = fresh_ctr,
	.dtr = fresh_dtr,
	.map = fresh_map,
	.postsuspend = fresh_postsuspend,
	.resume = fresh_resume,
	.status = fresh_status,
	.iterate_devices = fresh_iterate_devices,
	.io_hints = fresh_io_hints,
};

static int __init fresh_init(void)
{
	return dm_register_target(&fresh_target);
}
device_initcall(fresh_init);
