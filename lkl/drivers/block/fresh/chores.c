// SPDX-License-Identifier: GPL-2.0
/*
 * What makes a disk smaller and faster, and nothing depends on. Punching gives unused places back
 * to the host. Tidying takes a leaf's blocks to one side, so that they are read in one piece again.
 *
 * Chores come in rounds, some seconds apart, for as long as there are any.
 */
#include "fresh.h"

/* A leaf that is still being written would soon be untidy again, and would then write to holes. */
#define COLD_ROUNDS 12
/* A commit ends so many leaves' tidying. */
#define LEAVES_PER_TIDY 256

static bool claim_leaf(struct fresh_request *claim, struct node *leaf)
{
	*claim = (struct fresh_request){ leaf->disk, OP_CLAIM, .block = block_at(leaf, 0),
					 .count = FANOUT };
	return request_claim(claim, leaf);
}

/* Until its commit has ended, a block needs both its places. */
static slots_t take_freed(struct node *leaf, struct fresh_request *claim)
{
	slots_t slots = leaf->freed & ~leaf->changed & ~leaf->committing;

	if (leaf->disk->error)
		slots = leaf->freed = 0;
	if (slots && !claim_leaf(claim, leaf))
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

static int transfer_slots(struct node *leaf, enum operation operation, slots_t slots, u8 *blocks)
{
	struct batch batch;

	batch_init(&batch, leaf->disk);
	for_each_run(first, end, slots) {
		batch_add(&batch, operation,
			  place_of(0, block_at(leaf, first), leaf->entries[first].side), blocks,
			  end - first);
		blocks += (end - first) * FRESH_BLOCK;
	}
	return batch_wait(&batch);
}

static bool read_slots(struct node *leaf, slots_t slots, u8 *blocks)
{
	if (transfer_slots(leaf, OP_READ, slots, blocks))
		return false;
	for_each_slot(slot, slots) {
		struct label label = block_label(0, block_at(leaf, slot));

		if (!cipher_open(leaf->disk->cipher, &leaf->entries[slot], &label, blocks, blocks,
				 FRESH_BLOCK)) {
			fresh_note_forgery(leaf, slot);
			return false;
		}
		blocks += FRESH_BLOCK;
	}
	return true;
}

static int write_slots(struct node *leaf, slots_t slots, u8 *blocks)
{
	u8 *block = blocks;

	for_each_slot(slot, slots) {
		struct label label = block_label(0, block_at(leaf, slot));

		cipher_seal(leaf->disk->cipher, &leaf->entries[slot], &label, block, block,
			    FRESH_BLOCK);
		block += FRESH_BLOCK;
	}
	return transfer_slots(leaf, OP_WRITE, slots, blocks);
}

static void tidy_leaf(struct fresh_request *claim, u8 *blocks)
{
	struct node *leaf = claim->node;
	slots_t a = node_slots_on(leaf, 0, ALL_SLOTS), b = node_slots_on(leaf, 1, ALL_SLOTS);
	slots_t minority = count_slots(a) < count_slots(b) ? a : b;
	bool may_go_on = read_slots(leaf, minority, blocks);
	int error = 0;

	with_lock(leaf->disk) {
		may_go_on = may_go_on && !leaf->changed &&
			    (!minority || request_begin_write(claim, minority));
		if (may_go_on)
			request_note_freed(
				leaf, ALL_SLOTS >> (FANOUT -
						    min_t(u64, FANOUT,
							  leaf->disk->blocks - block_at(leaf, 0))));
	}
	if (may_go_on)
		error = write_slots(leaf, minority, blocks);
	with_lock(leaf->disk)
		request_end_claim(claim, error);
}

static bool is_cold(const struct node *leaf)
{
	return !leaf->written_in || leaf->disk->round - leaf->written_in > COLD_ROUNDS;
}

static bool claim_untidy(struct fresh *disk, struct fresh_request *claim)
{
	struct node *leaf = list_first_entry_or_null(&disk->untidy, struct node, untidy_link);

	if (!leaf || disk->is_in_use || !is_cold(leaf) || !claim_leaf(claim, leaf))
		return false;
	list_del_init(&leaf->untidy_link);
	return true;
}

static void tidy(struct fresh *disk)
{
	u8 *blocks = kmalloc(FANOUT / 2 * FRESH_BLOCK, GFP_NOWAIT | __GFP_NOWARN);
	struct fresh_request claim;
	bool has_leaf = blocks;

	for (int count = 0; has_leaf && count < LEAVES_PER_TIDY; count++) {
		with_lock(disk)
			has_leaf = claim_untidy(disk, &claim);
		if (has_leaf)
			tidy_leaf(&claim, blocks);
	}
	kfree_sensitive(blocks);
}

void fresh_chores_job(struct fresh *disk)
{
	bool may_tidy = false;

	chores_punch(disk);
	with_lock(disk)
		may_tidy = !disk->is_in_use && !list_empty(&disk->untidy) &&
			   is_cold(list_first_entry(&disk->untidy, struct node, untidy_link));
	if (may_tidy)
		tidy(disk);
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
