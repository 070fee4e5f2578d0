// SPDX-License-Identifier: GPL-2.0
/*
 * Commits, one at a time. A small one is some records in the journal, and one flush. A checkpoint
 * stores the tree itself, and so empties the journal.
 */
#include "fresh.h"

/* Recovery reads the data of the last commit, and must hold every node that the journal changes. */
#define MAX_JOURNALLED_CHANGES 16384
#define MAX_JOURNALLED_NODES 8192

static bool fits_journal(const struct fresh *disk)
{
	return disk->change_count <= MAX_JOURNALLED_CHANGES &&
	       disk->dirty_count <= MAX_JOURNALLED_NODES &&
	       DIV_ROUND_UP(disk->change_count, RECORD_CHANGES) + disk->next_record <=
		       JOURNAL_RECORDS;
}

/* Takes all changes so far, and waits until they have their tags. Returns their number. */
static unsigned long gather_changes(struct fresh *disk) __must_hold(&disk->lock)
{
	unsigned long count = disk->change_count;
	struct node *leaf;

	list_for_each_entry(leaf, &disk->changed, changed_link) {
		leaf->committing = leaf->changed;
		leaf->changed = 0;
		list_add_tail(&leaf->committing_link, &disk->committing);
	}
	INIT_LIST_HEAD(&disk->changed);
	disk->change_count = 0;
	disk->era = !disk->era;
	wait_event_lock_irq(disk->events, !unsealed_writes(disk, !disk->era), disk->lock);
	return count;
}

static void release_changes(struct fresh *disk)
{
	struct node *leaf;

	list_for_each_entry(leaf, &disk->committing, committing_link) {
		leaf->committing = 0;
		request_resume_all(disk, &leaf->waiting);
	}
	INIT_LIST_HEAD(&disk->committing);
}

/* A flush covers only the writes that have ended. */
static int flush_device(struct fresh *disk)
{
	int error;

	spin_lock_irq(&disk->lock);
	wait_event_lock_irq(disk->events, !disk->writes[!disk->era], disk->lock);
	error = disk->error;
	spin_unlock_irq(&disk->lock);
	return error ?: transfer_now(disk, OP_FLUSH, 0, NULL, 0);
}

static int write_checkpoint(struct fresh *disk, u64 commit)
{
	struct checkpoint *checkpoint = &disk->checkpoint;
	int error = tree_write(disk);

	/* This flush also ends the last checkpoint, whose second superblock must now stand in. */
	if (!error && (disk->dirty_count || disk->has_begun))
		error = flush_device(disk);
	if (error)
		return error;
	checkpoint->generation++;
	checkpoint->commit = commit;
	memcpy(checkpoint->run, disk->run, sizeof(disk->run));
	get_random_bytes(checkpoint->epoch, sizeof(checkpoint->epoch));
	disk->next_record = 0;
	return superblock_write(disk);
}

static void end_checkpoint(struct fresh *disk)
{
	if (!disk->error) {
		tree_mark_clean(disk);
		disk->has_begun = true;
	}
	disk->wants_checkpoint = false;
	request_resume_all(disk, &disk->held);
	if (!list_empty(&disk->freed))
		system_start_job(disk, JOB_CHORES);
}

static void confirm_flushes(struct fresh *disk)
{
	struct fresh_request *request, *next;
	LIST_HEAD(confirmed);

	with_lock(disk) {
		list_for_each_entry_safe(request, next, &disk->unconfirmed, link) {
			if (request->commit > disk->allowed && !disk->error)
				break;
			request->error = disk->error;
			list_move_tail(&request->link, &confirmed);
		}
	}
	list_for_each_entry_safe(request, next, &confirmed, link)
		request->done(request, request->error);
}

void fresh_commit_job(struct fresh *disk)
{
	struct fresh_request *request;
	unsigned long count;
	bool is_checkpoint;
	LIST_HEAD(flushes);
	int error;

	spin_lock_irq(&disk->lock);
	list_splice_init(&disk->flushes, &flushes);
	disk->is_committing = true;
	is_checkpoint = disk->wants_checkpoint |= disk->change_count && !fits_journal(disk);
	count = gather_changes(disk);
	error = disk->error;
	spin_unlock_irq(&disk->lock);

	if (!error && is_checkpoint)
		error = write_checkpoint(disk, disk->commit + !!count);
	else if (!error && count)
		error = journal_append(disk, count) ?: flush_device(disk);

	with_lock(disk) {
		disk->error = disk->error ?: error;
		disk->commit += count && !error;
		release_changes(disk);
		if (is_checkpoint || error)
			end_checkpoint(disk);
		list_for_each_entry(request, &flushes, link)
			request->commit = disk->commit;
		list_splice_tail(&flushes, &disk->unconfirmed);
		disk->is_committing = false;
		wake_up_all(&disk->events);
	}
	if (count && !error && disk->anchor)
		disk->anchor->committed(disk->anchor, disk->commit);
	confirm_flushes(disk);
}

int commit_checkpoint(struct fresh *disk)
{
	spin_lock_irq(&disk->lock);
	disk->wants_checkpoint = true;
	system_start_job(disk, JOB_COMMIT);
	wait_event_lock_irq(disk->events, !disk->wants_checkpoint, disk->lock);
	spin_unlock_irq(&disk->lock);
	return disk->error;
}

void fresh_allow(struct fresh *disk, u64 commit)
{
	with_lock(disk)
		disk->allowed = max(disk->allowed, commit);
	confirm_flushes(disk);
}

void fresh_revoke(struct fresh *disk)
{
	with_lock(disk)
		request_fail_disk(disk, -EIO);
}
