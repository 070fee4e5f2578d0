// SPDX-License-Identifier: GPL-2.0
/* Opens and closes a disk. Recovery replays the journal in memory, and writes nothing. */
#include "fresh.h"

/* Waits for a leaf, and puts an entry in it if there is one. */
struct visit {
	struct fresh_request request;
	struct batch *batch;
	const struct entry *entry;
};

struct workspace {
	struct record *record;
	struct visit visits[RECORD_CHANGES];
};

static void on_visit(struct fresh_request *request, int error)
{
	struct visit *visit = container_of(request, struct visit, request);

	if (!error) {
		with_lock(request->disk) {
			if (visit->entry && tree_mark_dirty(request->node))
				request->node->entries[request->block % FANOUT] = *visit->entry;
			else if (visit->entry)
				error = -ENOMEM;
			request_end_claim(request, 0);
		}
	}
	batch_note_done(visit->batch, error);
}

static void start_visit(struct visit *visit, struct batch *batch, u64 block,
			const struct entry *entry)
{
	*visit = (struct visit){
		.request = { batch->disk, OP_CLAIM, .block = block, .count = 1, .done = on_visit },
		.batch = batch,
		.entry = entry,
	};
	batch_expect(batch);
	fresh_submit(&visit->request);
}

static int read_changes(struct fresh *disk, unsigned int position, struct record *record)
{
	int error = journal_read(disk, position, record);

	for (unsigned int i = 0; !error && i < record->body.count; i++)
		if (record->body.changes[i].block >= disk->blocks)
			error = -EBADMSG;
	return error;
}

/* Clears *is_whole if one of these changes, at most SCRATCH_BLOCKS, has not reached its place. */
static int check_data(struct fresh *disk, const struct change *changes, unsigned int count,
		      bool *is_whole)
{
	u8(*blocks)[FRESH_BLOCK] = disk->scratch;
	struct batch batch;

	batch_init(&batch, disk);
	for (unsigned int i = 0; i < count; i++)
		if (changes[i].entry.is_present)
			batch_add(&batch, OP_READ,
				  place_of(0, changes[i].block, changes[i].entry.side), blocks[i],
				  1);
	if (batch_wait(&batch))
		return batch.error;
	for (unsigned int i = 0; i < count; i++) {
		struct label label = block_label(0, changes[i].block);

		if (changes[i].entry.is_present &&
		    !cipher_open(disk->cipher, &changes[i].entry, &label, blocks[i], blocks[i],
				 FRESH_BLOCK))
			*is_whole = false;
	}
	return 0;
}

/* One whose data is not all there was never flushed, so the places that it replaced are intact. */
static int check_last_commit(struct fresh *disk, struct journal_survey *survey,
			     struct record *record)
{
	const struct record_body *body = &record->body;
	bool is_whole = true;
	int error = 0;

	for (unsigned int at = survey->last_start; !error && is_whole && at < survey->end; at++) {
		error = read_changes(disk, at, record);
		for (unsigned int i = 0; !error && i < body->count; i += SCRATCH_BLOCKS)
			error = check_data(disk, body->changes + i,
					   min_t(unsigned int, body->count - i, SCRATCH_BLOCKS),
					   &is_whole);
	}
	if (!is_whole) {
		survey->end = survey->last_start;
		survey->commit--;
	}
	return error;
}

static int replay(struct fresh *disk, unsigned int end, struct workspace *space)
{
	const struct record_body *body = &space->record->body;
	struct batch batch;
	int error = 0;

	batch_init(&batch, disk);
	for (unsigned int position = 0; !error && position < end; position++) {
		error = read_changes(disk, position, space->record);
		for (unsigned int i = 0; !error && i < body->count; i++)
			start_visit(&space->visits[i], &batch, body->changes[i].block,
				    &body->changes[i].entry);
		error = batch_wait(&batch) ?: error;
	}
	return error;
}

static int recover(struct fresh *disk, struct workspace *space)
{
	struct journal_survey survey;
	bool are_equal;
	int error = superblock_read(disk, &are_equal);

	if (error)
		return error;
	if (!disk->blocks || disk->blocks > MAX_BLOCKS || places_for(disk->blocks) > disk->places)
		return -ERANGE;
	error = journal_survey(disk, &survey);
	if (!error && survey.has_gap && !disk->salvages)
		error = -EBADMSG;
	if (!error && !survey.has_gap && !survey.is_last_flushed)
		error = check_last_commit(disk, &survey, space->record);
	if (!error)
		error = replay(disk, survey.end, space);
	/* What we found may so far be only in the host's cache. */
	if (!error && (disk->is_writable || survey.end || !are_equal))
		error = transfer_now(disk, OP_FLUSH, 0, NULL, 0);
	disk->commit = survey.commit;
	disk->found = disk->checkpoint;
	disk->found.commit = survey.commit;
	return error;
}

static int visit_all_leaves(struct fresh *disk, struct workspace *space)
{
	struct batch batch;
	int error = 0;

	batch_init(&batch, disk);
	for (u64 block = 0; !error && block < disk->blocks;) {
		for (int i = 0; i < RECORD_CHANGES && block < disk->blocks; i++, block += FANOUT)
			start_visit(&space->visits[i], &batch, block, NULL);
		error = batch_wait(&batch);
		if (!error && disk->salvages && tree_is_too_dirty(disk))
			error = commit_checkpoint(disk);
		cond_resched();
	}
	return error;
}

static int set_size(struct fresh *disk, u64 blocks)
{
	if (!blocks || blocks < disk->blocks || blocks > MAX_BLOCKS ||
	    places_for(blocks) > disk->places)
		return -ERANGE;
	disk->blocks = blocks;
	return commit_checkpoint(disk);
}

static int obey(struct fresh *disk, enum order order, u64 blocks, struct workspace *space)
{
	int error = order == ORDER_FORMAT ? journal_fill(disk) : recover(disk, space);

	if (error || order == ORDER_OPEN)
		return error;
	if (order == ORDER_FORMAT || order == ORDER_GROW)
		return set_size(disk, blocks);
	error = visit_all_leaves(disk, space);
	return error || order == ORDER_VERIFY ? error : commit_checkpoint(disk);
}

int fresh_open(struct fresh *disk, enum order order, u64 blocks)
{
	struct list_head *lists[] = { &disk->resumed,	 &disk->starved,     &disk->held,
				      &disk->flushes,	 &disk->unconfirmed, &disk->changed,
				      &disk->committing, &disk->freed,	     &disk->untidy,
				      &disk->wasteful };
	struct workspace *space;
	int error;

	for (unsigned int i = 0; i < ARRAY_SIZE(lists); i++)
		INIT_LIST_HEAD(lists[i]);
	spin_lock_init(&disk->lock);
	init_waitqueue_head(&disk->events);
	get_random_bytes(disk->run, sizeof(disk->run));
	disk->allowed = ~0ULL;
	disk->round = 1;
	error = tree_init(disk);
	if (error)
		return error;
	if (!disk->is_writable && order != ORDER_OPEN && order != ORDER_VERIFY)
		return -EROFS;
	if (disk->places < FIRST_GROUP_PLACE)
		return -ERANGE;
	if (disk->is_writable && stages_init(disk))
		return -ENOMEM;

	disk->scratch = kmalloc(SCRATCH_BLOCKS * FRESH_BLOCK, GFP_KERNEL);
	space = kzalloc(sizeof(*space), GFP_KERNEL);
	if (!space)
		return -ENOMEM;
	space->record = kmalloc(sizeof(*space->record), GFP_KERNEL);
	disk->salvages = order == ORDER_SALVAGE;
	error = disk->scratch && space->record ? obey(disk, order, blocks, space) : -ENOMEM;
	disk->salvages = false;
	kfree(space->record);
	kfree(space);
	return error;
}

void fresh_settle(struct fresh *disk)
{
	stages_await(disk);
	if (disk->has_begun && (disk->dirty_count || disk->next_record))
		commit_checkpoint(disk);
	chores_punch(disk);
}

void fresh_close(struct fresh *disk)
{
	tree_free(disk);
	stages_free(disk);
	kfree_sensitive(disk->scratch);
}
