// SPDX-License-Identifier: GPL-2.0
/*
 * Takes a leaf's blocks to one side, so that large requests are one command again. That happens
 * when the disk is idle, or else once requests have wasted about as much on the leaf as it costs.
 */
#include "fresh.h"

/* A leaf that is still being written would soon be untidy again, and would then write to holes. */
#define COLD_ROUNDS 12
/* A commit ends so many leaves' tidying. */
#define LEAVES_PER_TIDY 256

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

static void tidy_leaf(struct fresh_request *claim, u8 *blocks, bool punches)
{
	struct node *leaf = claim->node;
	slots_t a = node_slots_on(leaf, 0, ALL_SLOTS), b = node_slots_on(leaf, 1, ALL_SLOTS);
	slots_t minority = count_slots(a) < count_slots(b) ? a : b;
	unsigned int width = min_t(u64, FANOUT, leaf->disk->blocks - block_at(leaf, 0));
	bool may_go_on = read_slots(leaf, minority, blocks);
	int error = 0;

	with_lock(leaf->disk) {
		may_go_on = may_go_on && !leaf->changed &&
			    (!minority || request_begin_write(claim, minority));
		if (may_go_on && punches)
			request_note_freed(leaf, slot_range(0, width));
		leaf->waste = 0;
	}
	if (may_go_on)
		error = write_slots(leaf, minority, blocks);
	with_lock(leaf->disk)
		request_end_claim(claim, error);
}

static u8 *allocate_minority(void)
{
	return kmalloc(FANOUT / 2 * FRESH_BLOCK, GFP_NOWAIT | __GFP_NOWARN);
}

static struct node *first_cold(struct fresh *disk)
{
	struct node *leaf = list_first_entry_or_null(&disk->untidy, struct node, untidy_link);

	if (!leaf || disk->is_in_use)
		return NULL;
	return !leaf->written_in || disk->round - leaf->written_in > COLD_ROUNDS ? leaf : NULL;
}

void tidy_cold_leaves(struct fresh *disk)
{
	struct fresh_request claim;
	struct node *leaf = NULL;
	u8 *blocks;

	with_lock(disk)
		leaf = first_cold(disk);
	blocks = leaf ? allocate_minority() : NULL;
	for (int count = 0; blocks && leaf && count < LEAVES_PER_TIDY; count++) {
		with_lock(disk) {
			leaf = first_cold(disk);
			if (leaf && request_claim_leaf(&claim, leaf))
				list_del_init(&leaf->untidy_link);
			else
				leaf = NULL;
		}
		if (leaf)
			tidy_leaf(&claim, blocks, true);
	}
	kfree_sensitive(blocks);
}

/* One that is changed needs a commit first, and waits for one only once. */
static bool claim_wasteful(struct node *leaf, struct fresh_request *claim)
{
	struct fresh *disk = leaf->disk;
	bool is_changed = leaf->changed || leaf->committing;

	leaf->awaits_commit = is_changed && !leaf->awaits_commit;
	list_move_tail(&leaf->untidy_link, leaf->awaits_commit ? &disk->wasteful : &disk->untidy);
	if (is_changed && !leaf->awaits_commit)
		leaf->waste = 0;
	return !is_changed && request_claim_leaf(claim, leaf);
}

void fresh_tidy_job(struct fresh *disk)
{
	u8 *blocks = allocate_minority();
	struct fresh_request claim;
	bool has_more = blocks;
	LIST_HEAD(leaves);

	with_lock(disk)
		list_splice_init(&disk->wasteful, &leaves);
	for (int count = 0; has_more && count < LEAVES_PER_TIDY;) {
		bool is_claimed = false;

		with_lock(disk) {
			struct node *leaf =
				list_first_entry_or_null(&leaves, struct node, untidy_link);

			has_more = leaf && !disk->error;
			is_claimed = has_more && claim_wasteful(leaf, &claim);
		}
		if (is_claimed)
			tidy_leaf(&claim, blocks, false);
		count += is_claimed;
	}
	with_lock(disk) {
		list_splice(&leaves, has_more ? &disk->wasteful : &disk->untidy);
		/* Until then, a write would take the blocks that have not moved away again. */
		if (disk->change_count)
			system_start_job(disk, JOB_COMMIT);
		if (!list_empty(&disk->wasteful))
			system_start_job(disk, JOB_TIDY);
		request_plan_chores(disk);
	}
	kfree_sensitive(blocks);
}
