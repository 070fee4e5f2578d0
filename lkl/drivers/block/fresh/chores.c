// SPDX-License-Identifier: GPL-2.0
/*
 * What makes a disk smaller and faster, and nothing depends on: punching, which gives unused places
 * back to the host, and tidying. Chores come in rounds, some seconds apart, while there are any.
 */
#include "fresh.h"

/* Until its commit has ended, a block needs both its places. */
static slots_t take_freed(struct node *leaf, struct fresh_request *claim)
{
	slots_t slots = leaf->freed & ~leaf->changed & ~leaf->committing;

	if (leaf->disk->error)
		slots = leaf->freed = 0;
	if (slots && !request_claim_leaf(claim, leaf))
		slots = 0;
	leaf->freed &= ~slots;
	if (leaf->freed) {
		list_move_tail(&leaf->freed_link, &leaf->disk->freed);
	} else {
		list_del(&leaf->freed_link);
		leaf->is_to_punch = false;
		node_release(leaf);
	}
	return slots;
}

/* A device may not know how, so failure is no error. */
static void punch_leaf(struct fresh_request *claim, slots_t slots)
{
	struct node *leaf = claim->node;
	struct batch batch;

	batch_init(&batch, leaf->disk);
	for (unsigned int side = 0; side < 2; side++) {
		slots_t unused = slots & ~node_slots_on(leaf, side, slots);

		for_each_run(first, end, unused)
			batch_add(&batch, OP_DISCARD, place_of(0, block_at(leaf, first), side),
				  NULL, end - first);
	}
	batch_wait(&batch);
	with_lock(leaf->disk)
		request_end_claim(claim, 0);
}

void chores_punch(struct fresh *disk)
{
	struct fresh_request claim;
	LIST_HEAD(leaves);

	with_lock(disk)
		list_splice_init(&disk->freed, &leaves);
	while (!list_empty(&leaves)) {
		slots_t slots = 0;

		with_lock(disk)
			slots = take_freed(list_first_entry(&leaves, struct node, freed_link),
					   &claim);
		if (slots)
			punch_leaf(&claim, slots);
	}
}

void fresh_chores_job(struct fresh *disk)
{
	chores_punch(disk);
	tidy_cold_leaves(disk);
	with_lock(disk) {
		/* Nobody flushes a discard. */
		if (!disk->is_in_use && disk->change_count)
			system_start_job(disk, JOB_COMMIT);
		disk->round++;
		disk->is_in_use = disk->has_chores_due = false;
		if (!disk->error && (!list_empty(&disk->freed) || !list_empty(&disk->untidy)))
			request_plan_chores(disk);
	}
}
