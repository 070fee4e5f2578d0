// SPDX-License-Identifier: GPL-2.0
/*
 * A small write that is alone ends as soon as it is sealed into a stage, as it would in a drive's
 * cache. A flush most often follows, whose record then travels together with the data. So a sync
 * takes two round trips to the device, and not three.
 */
#include "fresh.h"

#define ALL_STAGES ((1U << STAGES) - 1)

static struct stage *take_stage(struct fresh *disk)
{
	struct stage *stage = NULL;

	with_lock(disk) {
		if (disk->taken_stages != ALL_STAGES &&
		    unsealed_writes(disk, 0) + unsealed_writes(disk, 1) == 1) {
			stage = &disk->stages[__builtin_ctz(~disk->taken_stages)];
			disk->taken_stages |= 1U << (stage - disk->stages);
		}
	}
	return stage;
}

/* An error has failed the disk, so the next flush reports it. */
static void on_written(struct fresh_request *request, int error __maybe_unused)
{
	struct stage *stage = container_of(request, struct stage, request);
	struct fresh *disk = request->disk;

	with_lock(disk) {
		disk->taken_stages &= ~(1U << (stage - disk->stages));
		if (!disk->taken_stages)
			wake_up_all(&disk->events);
	}
}

static void on_part(struct transfer *transfer, int error)
{
	fresh_part_done(&container_of(transfer, struct stage, transfer)->request, error);
}

/* The stage takes over the request's blocks, so whoever wants them waits for the device. */
static void take_over(struct stage *stage, struct fresh_request *request, unsigned int parts)
{
	struct fresh *disk = request->disk;

	with_lock(disk) {
		stage->request = *request;
		stage->request.is_durable = false;
		stage->request.is_staged = true;
		stage->request.parts = parts;
		stage->request.done = on_written;
		list_replace(&request->link, &stage->request.link);
		request->node = NULL;
		disk->staged[request->era]++;
		if (disk->is_committing)
			wake_up_all(&disk->events);
	}
}

bool stage_write(struct fresh_request *request, const slots_t sides[2])
{
	struct fresh *disk = request->disk;
	struct stage *stage = request->count <= STAGE_BLOCKS ? take_stage(disk) : NULL;
	unsigned int start = request->block % FANOUT;
	struct node *leaf = request->node;
	u64 leaf_start = block_at(leaf, 0);

	if (!stage)
		return false;
	device_fetch(request, stage->blocks);
	for (unsigned int i = 0; i < request->count; i++) {
		struct label label = block_label(0, request->block + i);

		cipher_seal(disk->cipher, &leaf->entries[start + i], &label, stage->blocks[i],
			    stage->blocks[i], FRESH_BLOCK);
	}
	take_over(stage, request, count_runs(sides[0]) + count_runs(sides[1]));
	for (unsigned int side = 0; side < 2; side++)
		for_each_run(first, end, sides[side])
			device_transfer(disk, &stage->transfer, OP_WRITE,
					place_of(0, leaf_start + first, side),
					stage->blocks[first - start], end - first);
	return true;
}

int stages_init(struct fresh *disk)
{
	for (struct stage *stage = disk->stages; stage < disk->stages + STAGES; stage++) {
		stage->transfer.done = on_part;
		stage->blocks = kmalloc(STAGE_BLOCKS * FRESH_BLOCK, GFP_KERNEL);
		if (!stage->blocks)
			return -ENOMEM;
	}
	return 0;
}

void stages_await(struct fresh *disk)
{
	spin_lock_irq(&disk->lock);
	wait_event_lock_irq(disk->events, !disk->taken_stages, disk->lock);
	spin_unlock_irq(&disk->lock);
}

void stages_free(struct fresh *disk)
{
	for (unsigned int i = 0; i < STAGES; i++)
		kfree(disk->stages[i].blocks);
}
