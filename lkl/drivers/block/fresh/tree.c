// SPDX-License-Identifier: GPL-2.0
/*
 * The cache of nodes. Only a checkpoint writes them, so a dirty one stays until then, and a clean
 * one can be dropped at any time. A node's ancestors are cached too, and are dirty if it is.
 */
#include "fresh.h"

/* So many are never dirty, so that reads get on without memory and without a checkpoint. */
#define RESERVED_NODES (16 + ROOT_LEVEL)
/* Writes wait for a checkpoint, which this keeps short. */
#define MAX_DIRTY_NODES 32768UL
#define MAX_BUCKET_BITS 16

static struct hlist_head *bucket_of(struct fresh *disk, unsigned int level, u64 index)
{
	return &disk->buckets[hash_64(index * 8 + level, disk->bucket_bits)];
}

static struct node *look_up(struct fresh *disk, unsigned int level, u64 index)
{
	struct node *node;

	hlist_for_each_entry(node, bucket_of(disk, level, index), hash_link)
		if (node->index == index && node->level == level)
			return node;
	return NULL;
}

static struct entry *entry_of(const struct node *node)
{
	return &node->parent->entries[node->index % FANOUT];
}

void node_hold(struct node *node)
{
	if (!node->holds++)
		list_del_init(&node->link);
}

static bool release_quietly(struct node *node)
{
	if (--node->holds)
		return false;
	list_add_tail(&node->link, &node->disk->unheld);
	return true;
}

void node_release(struct node *node)
{
	if (release_quietly(node) && !list_empty(&node->disk->starved))
		system_start_job(node->disk, JOB_RESUME);
}

static bool add_blank(struct fresh *disk, gfp_t gfp)
{
	struct node *node = kzalloc(sizeof(*node), gfp | __GFP_NOWARN);

	if (!node || !(node->entries = kmalloc(FRESH_BLOCK, gfp | __GFP_NOWARN))) {
		kfree(node);
		return false;
	}
	node->disk = disk;
	INIT_LIST_HEAD(&node->waiting);
	INIT_LIST_HEAD(&node->active);
	INIT_LIST_HEAD(&node->untidy_link);
	list_add(&node->link, &disk->unheld);
	disk->node_count++;
	return true;
}

/* The one that has been out of use for longest. */
static struct node *take_unheld(struct fresh *disk)
{
	struct node *node = list_first_entry_or_null(&disk->unheld, struct node, link);

	if (!node)
		return NULL;
	node_hold(node);
	hlist_del_init(&node->hash_link);
	list_del_init(&node->untidy_link);
	if (node->parent)
		release_quietly(node->parent);
	return node;
}

static bool drop_one(struct fresh *disk)
{
	struct node *node = take_unheld(disk);

	if (!node)
		return false;
	kfree(node->entries);
	kfree(node);
	disk->node_count--;
	return true;
}

unsigned long fresh_spare_nodes(const struct fresh *disk)
{
	return max((long)(READ_ONCE(disk->node_count) - READ_ONCE(disk->dirty_count)) -
			   RESERVED_NODES,
		   0L);
}

unsigned long fresh_drop_nodes(struct fresh *disk, unsigned long most)
{
	unsigned long count = 0;

	with_lock(disk)
		while (count < most && fresh_spare_nodes(disk) && drop_one(disk))
			count++;
	return count;
}

static struct node *take_node(struct fresh *disk)
{
	if (disk->node_count < system_node_limit())
		add_blank(disk, GFP_NOWAIT);
	/* The share has fallen, or the journal was written by a run with more memory. */
	else if (disk->node_count > system_node_limit() && fresh_spare_nodes(disk))
		drop_one(disk);
	return take_unheld(disk);
}

/* Gives each block or node below an entry that nothing can match. A write replaces that. */
static void replace_lost(struct node *node)
{
	unsigned int shift = FANOUT_BITS * (node->level - 1);

	for (unsigned int slot = 0; slot < FANOUT; slot++)
		node->entries[slot].is_present = block_at(node, slot) << shift < node->disk->blocks;
}

static void on_load(struct transfer *transfer, int error)
{
	struct node *node = container_of(transfer, struct node, load);
	struct label label = block_label(node->level, node->index);
	struct fresh *disk = node->disk;

	if (!error && !cipher_open(disk->cipher, entry_of(node), &label, node->entries,
				   node->entries, FRESH_BLOCK))
		error = -EBADMSG;
	with_lock(disk) {
		disk->forgeries += error == -EBADMSG;
		if (error == -EBADMSG && disk->salvages) {
			replace_lost(node);
			error = tree_mark_dirty(node) ? 0 : -ENOMEM;
		}
		/* The next request tries again. */
		if (error)
			hlist_del_init(&node->hash_link);
		node->error = error;
		node->is_loading = false;
		request_resume_all(disk, &node->waiting);
	}
}

void tree_load(struct node *node)
{
	node->load.done = on_load;
	device_transfer(node->disk, &node->load, OP_READ,
			place_of(node->level, node->index, entry_of(node)->side), node->entries, 1);
}

static u64 index_at(unsigned int level, u64 leaf_index)
{
	return leaf_index >> (FANOUT_BITS * (level - LEAF_LEVEL));
}

struct node *tree_descend(struct fresh *disk, u64 leaf_index, bool *is_new)
{
	struct node *node = NULL, *child;

	for (unsigned int level = LEAF_LEVEL; !node && level <= ROOT_LEVEL; level++)
		node = look_up(disk, level, index_at(level, leaf_index));
	node = node ?: &disk->top;
	/* At each step down, this hold becomes the child's. */
	node_hold(node);
	for (; node->level > LEAF_LEVEL && !node->is_loading; node = child) {
		child = take_node(disk);
		if (!child) {
			release_quietly(node);
			return NULL;
		}
		child->parent = node;
		child->level = node->level - 1;
		child->index = index_at(child->level, leaf_index);
		child->error = child->written_in = child->waste = 0;
		hlist_add_head(&child->hash_link, bucket_of(disk, child->level, child->index));
		*is_new = child->is_loading = entry_of(child)->is_present;
		if (!child->is_loading)
			memset(child->entries, 0, FRESH_BLOCK);
	}
	return node;
}

bool tree_is_too_dirty(const struct fresh *disk)
{
	return disk->dirty_count && disk->dirty_count + 2 * RESERVED_NODES >
					    min(system_node_limit() / 4 * 3, MAX_DIRTY_NODES);
}

bool tree_mark_dirty(struct node *node)
{
	struct fresh *disk = node->disk;

	while (!node->is_dirty && disk->node_count < disk->dirty_count + RESERVED_NODES)
		if (!add_blank(disk, GFP_NOWAIT))
			return false;
	for (; node != &disk->top && !node->is_dirty; node = node->parent) {
		node_hold(node);
		node->is_dirty = true;
		list_add_tail(&node->link, &disk->dirty[node->level]);
		disk->dirty_count++;
	}
	return true;
}

void tree_mark_clean(struct fresh *disk)
{
	struct node *node, *next;

	for (unsigned int level = LEAF_LEVEL; level <= ROOT_LEVEL; level++) {
		list_for_each_entry_safe(node, next, &disk->dirty[level], link) {
			list_del_init(&node->link);
			node->is_dirty = false;
			node_release(node);
		}
	}
	disk->dirty_count = 0;
}

/* From the leaves up, since sealing a node changes its parent. */
int tree_write(struct fresh *disk)
{
	unsigned int count = 0;
	struct batch batch;
	struct node *node;

	batch_init(&batch, disk);
	for (unsigned int level = LEAF_LEVEL; level <= ROOT_LEVEL; level++) {
		list_for_each_entry(node, &disk->dirty[level], link) {
			void *sealed = (u8 *)disk->scratch + count++ % SCRATCH_BLOCKS * FRESH_BLOCK;
			struct label label = block_label(level, node->index);
			struct entry *entry = entry_of(node);

			entry->side = entry->is_present && !entry->side;
			entry->is_present = true;
			cipher_seal(disk->cipher, entry, &label, node->entries, sealed,
				    FRESH_BLOCK);
			batch_add(&batch, OP_WRITE, place_of(level, node->index, entry->side),
				  sealed, 1);
			if (count % SCRATCH_BLOCKS == 0 && batch_wait(&batch))
				return batch.error;
		}
	}
	return batch_wait(&batch);
}

slots_t node_slots_on(const struct node *node, unsigned int side, slots_t among)
{
	for_each_slot(slot, among)
		if (!node->entries[slot].is_present || node->entries[slot].side != side)
			among &= ~slot_range(slot, 1);
	return among;
}

int tree_init(struct fresh *disk)
{
	INIT_LIST_HEAD(&disk->unheld);
	for (unsigned int level = LEAF_LEVEL; level <= ROOT_LEVEL; level++)
		INIT_LIST_HEAD(&disk->dirty[level]);
	disk->top = (struct node){
		.disk = disk, .entries = &disk->checkpoint.root, .level = ROOT_LEVEL + 1, .holds = 1
	};
	disk->bucket_bits = min(fls(system_node_limit() / 8 + 1), MAX_BUCKET_BITS);
	disk->buckets = kcalloc(1UL << disk->bucket_bits, sizeof(*disk->buckets), GFP_KERNEL);
	while (disk->buckets && disk->node_count < RESERVED_NODES)
		if (!add_blank(disk, GFP_KERNEL))
			return -ENOMEM;
	return disk->buckets ? 0 : -ENOMEM;
}

void tree_free(struct fresh *disk)
{
	struct node *leaf;

	list_for_each_entry(leaf, &disk->freed, freed_link)
		node_release(leaf);
	tree_mark_clean(disk);
	while (drop_one(disk))
		;
	kfree(disk->buckets);
}
