// SPDX-License-Identifier: GPL-2.0
/*
 * Reads, writes and discards. A request waits for its leaf, and then until no other is using its
 * blocks in a way that would change a place or an entry under it.
 */
#include "fresh.h"

/* One more command costs as much as reading so many blocks that are not needed. */
#define MAX_READ_GAP 8

enum outcome {
	PARKED,
	STARVED,
	ADMITTED,
	OVER
};

void request_resume_all(struct fresh *disk, struct list_head *requests)
{
	if (list_empty(requests))
		return;
	list_splice_tail_init(requests, &disk->resumed);
	system_start_job(disk, JOB_RESUME);
}

/* The spare places now hold who knows what, so no commit may name them. */
void request_fail_disk(struct fresh *disk, int error)
{
	disk->error = disk->error ?: error;
	request_resume_all(disk, &disk->held);
	system_start_job(disk, JOB_COMMIT);
}

void request_plan_chores(struct fresh *disk)
{
	if (disk->has_begun && !disk->has_chores_due) {
		disk->has_chores_due = true;
		system_start_job(disk, JOB_CHORES_LATER);
	}
}

static bool is_change(const struct fresh_request *request)
{
	return request->operation == OP_WRITE || request->operation == OP_DISCARD;
}

static bool collides(const struct fresh_request *request, const struct node *leaf)
{
	const struct fresh_request *other;

	list_for_each_entry(other, &leaf->active, link)
		if (slots_of(other) & slots_of(request) &&
		    (other->operation != OP_READ || request->operation != OP_READ))
			return true;
	return is_change(request) && leaf->committing & slots_of(request);
}

static bool claim_blocks(struct fresh_request *request, struct node *leaf)
{
	if (collides(request, leaf))
		return false;
	node_hold(leaf);
	request->node = leaf;
	list_add(&request->link, &leaf->active);
	return true;
}

bool request_claim_leaf(struct fresh_request *claim, struct node *leaf)
{
	*claim = (struct fresh_request){ leaf->disk, OP_CLAIM, .block = block_at(leaf, 0),
					 .count = FANOUT };
	return claim_blocks(claim, leaf);
}

static bool are_writes_held(const struct fresh *disk)
{
	return disk->wants_checkpoint || !disk->has_begun;
}

static bool may_change(struct node *leaf)
{
	struct fresh *disk = leaf->disk;

	return !disk->error && !are_writes_held(disk) &&
	       (leaf->is_dirty || (!tree_is_too_dirty(disk) && tree_mark_dirty(leaf)));
}

/*
 * A block's first change since the last commit takes it to the side which that commit does not use.
 * One that was absent may have either, and so joins its neighbour.
 */
static void change_slots(struct node *leaf, slots_t slots, bool is_present)
{
	struct fresh *disk = leaf->disk;

	if (!leaf->changed)
		list_add_tail(&leaf->changed_link, &disk->changed);
	for_each_slot(slot, slots) {
		struct entry *entry = &leaf->entries[slot];
		bool side = entry->side;

		if (!has_slot(leaf->changed, slot)) {
			side = entry->is_present ? !side : slot && entry[-1].side;
			disk->change_count++;
		}
		*entry = (struct entry){ .side = side, .is_present = is_present };
	}
	leaf->changed |= slots;
	request_plan_chores(disk);
}

void request_note_freed(struct node *leaf, slots_t slots)
{
	if (!leaf->is_to_punch) {
		leaf->is_to_punch = true;
		node_hold(leaf);
		list_add_tail(&leaf->freed_link, &leaf->disk->freed);
	}
	leaf->freed |= slots;
}

bool request_begin_write(struct fresh_request *request, slots_t slots)
{
	struct node *leaf = request->node;
	struct fresh *disk = leaf->disk;

	if (leaf->committing & slots || !may_change(leaf))
		return false;
	change_slots(leaf, slots, true);
	leaf->forged &= ~slots;
	leaf->freed &= ~slots;
	request->operation = OP_WRITE;
	request->era = disk->era;
	disk->writes[disk->era]++;
	return true;
}

void request_end_claim(struct fresh_request *request, int error)
{
	struct node *leaf = request->node;
	struct fresh *disk = leaf->disk;

	if (request->operation == OP_WRITE) {
		if (error)
			request_fail_disk(disk, error);
		disk->writes[request->era]--;
		disk->staged[request->era] -= request->is_staged;
		if (disk->is_committing && !unsealed_writes(disk, request->era))
			wake_up_all(&disk->events);
	}
	list_del(&request->link);
	if (list_empty(&leaf->active))
		leaf->forged = 0;
	request_resume_all(disk, &leaf->waiting);
	request->node = NULL;
	node_release(leaf);
}

static enum outcome park(struct fresh_request *request, struct node *node)
{
	node_hold(node);
	request->node = node;
	list_add_tail(&request->link, &node->waiting);
	return PARKED;
}

static enum outcome await_checkpoint(struct fresh_request *request)
{
	struct fresh *disk = request->disk;

	list_add_tail(&request->link, &disk->held);
	if (!disk->wants_checkpoint)
		system_start_job(disk, JOB_COMMIT);
	disk->wants_checkpoint = true;
	return PARKED;
}

static enum outcome discard(struct fresh_request *request, struct node *leaf)
{
	slots_t present = node_slots_on(leaf, 0, slots_of(request)) |
			  node_slots_on(leaf, 1, slots_of(request));

	if (!present)
		return OVER;
	if (!may_change(leaf))
		return await_checkpoint(request);
	change_slots(leaf, present, false);
	request_note_freed(leaf, present);
	return OVER;
}

static enum outcome admit_to_leaf(struct fresh_request *request, struct node *leaf)
{
	if (leaf->is_loading || collides(request, leaf))
		return park(request, leaf);
	if (request->operation == OP_DISCARD)
		return discard(request, leaf);
	if (request->operation == OP_WRITE && !may_change(leaf))
		return await_checkpoint(request);
	claim_blocks(request, leaf);
	if (request->operation == OP_WRITE) {
		request_begin_write(request, slots_of(request));
		leaf->written_in = leaf->disk->round;
		list_move_tail(&leaf->untidy_link, &leaf->disk->untidy);
	}
	return ADMITTED;
}

/* A commit has all writes that have ended, so a flush needs none if there are no changes. */
static enum outcome admit_flush(struct fresh_request *request)
{
	struct fresh *disk = request->disk;

	request->error = disk->error;
	if (disk->error ||
	    (!disk->change_count && !disk->is_committing && disk->commit <= disk->allowed))
		return OVER;
	list_add_tail(&request->link, &disk->flushes);
	system_start_job(disk, JOB_COMMIT);
	return PARKED;
}

static enum outcome admit(struct fresh_request *request, struct node **to_load)
{
	struct fresh *disk = request->disk;
	enum outcome outcome;
	bool is_new = false;
	struct node *node;

	disk->is_in_use = true;
	if (request->operation == OP_FLUSH)
		return admit_flush(request);
	if (is_change(request) && (request->error = disk->is_writable ? disk->error : -EROFS))
		return OVER;
	if (is_change(request) && are_writes_held(disk))
		return await_checkpoint(request);
	node = tree_descend(disk, request->block / FANOUT, &is_new);
	if (!node)
		return STARVED;
	outcome = admit_to_leaf(request, node);
	node_release(node);
	*to_load = is_new ? node : NULL;
	return outcome;
}

void fresh_note_forgery(struct node *leaf, unsigned int slot)
{
	with_lock(leaf->disk) {
		leaf->forged |= slot_range(slot, 1);
		/* A write that failed leaves such a block too. */
		leaf->disk->forgeries += !leaf->disk->error;
	}
}

void fresh_part_done(struct fresh_request *request, int error)
{
	bool is_over = false;

	with_lock(request->disk) {
		error = request->error = request->error ?: error;
		is_over = !--request->parts;
		if (is_over) {
			if (request->operation == OP_READ &&
			    request->node->forged & slots_of(request))
				error = -EBADMSG;
			request_end_claim(request, error);
		}
		if (is_over && !error && request->is_durable) {
			is_over = admit_flush(request) == OVER;
			error = is_over ? request->error : 0;
		}
	}
	if (is_over)
		request->done(request, error);
}

static slots_t bridge_gaps(slots_t slots)
{
	slots_t gaps = 0;

	for_each_run(first, end, ~slots)
		if (first && end < FANOUT && end - first <= MAX_READ_GAP)
			gaps |= slot_range(first, end - first);
	return slots | gaps;
}

static void note_waste(struct node *leaf, unsigned int commands)
{
	struct fresh *disk = leaf->disk;

	with_lock(disk) {
		leaf->waste = min(leaf->waste + commands, (unsigned int)WASTE_WORTH_TIDYING);
		if (leaf->waste == WASTE_WORTH_TIDYING && disk->has_begun) {
			list_move_tail(&leaf->untidy_link, &disk->wasteful);
			system_start_job(disk, JOB_TIDY);
		} else if (list_empty(&leaf->untidy_link)) {
			list_add(&leaf->untidy_link, &disk->untidy);
		}
		request_plan_chores(disk);
	}
}

static void end_staged(struct fresh_request *request)
{
	bool is_over = true;

	if (request->is_durable)
		with_lock(request->disk)
			is_over = admit_flush(request) == OVER;
	if (is_over)
		request->done(request, request->error);
}

/* Once the last part has started, the request may be gone. */
static void start_parts(struct fresh_request *request)
{
	struct node *leaf = request->node;
	slots_t wanted = slots_of(request);
	slots_t sides[2] = { node_slots_on(leaf, 0, wanted), node_slots_on(leaf, 1, wanted) };
	bool is_mixed = sides[0] && sides[1];

	for_each_run(first, end, wanted & ~sides[0] & ~sides[1])
		device_zero(request, first, end - first);
	if (is_mixed && request->operation == OP_READ) {
		sides[0] = bridge_gaps(sides[0]);
		sides[1] = bridge_gaps(sides[1]);
	}
	request->parts = count_runs(sides[0]) + count_runs(sides[1]);
	if (is_mixed)
		note_waste(leaf,
			   request->parts - 1 + count_slots(sides[0] & sides[1]) / MAX_READ_GAP);
	if (!request->parts) {
		request->parts = 1;
		fresh_part_done(request, 0);
	} else if (request->operation == OP_WRITE && stage_write(request, sides)) {
		end_staged(request);
	} else {
		for (unsigned int side = 0; side < 2; side++)
			for_each_run(first, end, sides[side])
				device_carry(request, side, first, end - first);
	}
}

/* `may_jump` keeps its place at the head of those that wait for a node. */
static enum outcome try_request(struct fresh_request *request, bool may_jump)
{
	struct node *awaited = request->node, *to_load = NULL;
	struct fresh *disk = request->disk;
	enum outcome outcome = OVER;

	with_lock(disk) {
		request->node = NULL;
		request->error = awaited ? awaited->error : 0;
		if (!request->error)
			outcome = admit(request, &to_load);
		if (outcome == STARVED) {
			list_add_tail(&request->link,
				      may_jump ? disk->starved.next : &disk->starved);
			/* Those are held. */
			if (!list_empty(&disk->freed))
				system_start_job(disk, JOB_CHORES);
		}
		if (awaited)
			node_release(awaited);
	}
	if (to_load)
		tree_load(to_load);
	if (outcome == OVER || (outcome == ADMITTED && request->operation == OP_CLAIM))
		request->done(request, request->error);
	else if (outcome == ADMITTED)
		start_parts(request);
	return outcome;
}

void fresh_submit(struct fresh_request *request)
{
	try_request(request, false);
}

static struct fresh_request *take_first(struct fresh *disk, struct list_head *requests)
{
	struct fresh_request *request = NULL;

	with_lock(disk)
		if ((request = list_first_entry_or_null(requests, struct fresh_request, link)))
			list_del(&request->link);
	return request;
}

void fresh_resume_job(struct fresh *disk)
{
	struct fresh_request *request;

	while ((request = take_first(disk, &disk->resumed)))
		try_request(request, false);
	while ((request = take_first(disk, &disk->starved)) &&
	       try_request(request, true) != STARVED)
		;
}
