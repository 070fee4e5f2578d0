// SPDX-License-Identifier: GPL-2.0
/*
 * The journal: the entries that each commit since the last checkpoint has changed. Within an epoch
 * only one run writes, and each position once, so a record that opens there is the right one.
 */
#include "fresh.h"

/* The survey ends after so many records in a row that do not open. */
#define LOOK_AHEAD 32

static struct label record_label(const struct fresh *disk, unsigned int position)
{
	struct label label = { .kind = LABEL_RECORD, .index = position };

	memcpy(label.epoch, disk->checkpoint.epoch, sizeof(label.epoch));
	return label;
}

static int write_records(struct fresh *disk, unsigned int count)
{
	u64 place = JOURNAL_PLACE + disk->next_record;
	struct record *records = disk->scratch;

	for (struct record *record = records; record < records + count; record++) {
		struct label label = record_label(disk, disk->next_record++);

		cipher_seal(disk->cipher, &record->seal, &label, &record->body, &record->body,
			    sizeof(record->body));
	}
	return transfer_now(disk, OP_WRITE, place, records, count);
}

int journal_append(struct fresh *disk, unsigned long change_count)
{
	struct record *records = disk->scratch;
	struct record_body *body = NULL;
	unsigned int used = 0;
	struct node *leaf;
	int error;

	list_for_each_entry(leaf, &disk->committing, committing_link) {
		for_each_slot(slot, leaf->committing) {
			if (!body || body->count == RECORD_CHANGES) {
				if (used == SCRATCH_BLOCKS && (error = write_records(disk, used)))
					return error;
				used %= SCRATCH_BLOCKS;
				memset(&records[used], 0, sizeof(*records));
				body = &records[used++].body;
				body->commit = disk->commit + 1;
			}
			body->changes[body->count++] =
				(struct change){ block_at(leaf, slot), leaf->entries[slot] };
			body->is_last = !--change_count;
		}
	}
	return write_records(disk, used);
}

/* So that a commit never writes into a hole, for which the host would have to sync far more. */
int journal_fill(struct fresh *disk)
{
	struct batch batch;

	memset(disk->scratch, 0, SCRATCH_BLOCKS * FRESH_BLOCK);
	batch_init(&batch, disk);
	for (unsigned int position = 0; position < JOURNAL_RECORDS; position += SCRATCH_BLOCKS)
		batch_add(&batch, OP_WRITE, JOURNAL_PLACE + position, disk->scratch,
			  SCRATCH_BLOCKS);
	return batch_wait(&batch);
}

static bool open_record(struct fresh *disk, unsigned int position, struct record *record)
{
	struct label label = record_label(disk, position);

	return cipher_open(disk->cipher, &record->seal, &label, &record->body, &record->body,
			   sizeof(record->body)) &&
	       record->body.count <= RECORD_CHANGES;
}

int journal_read(struct fresh *disk, unsigned int position, struct record *record)
{
	return transfer_now(disk, OP_READ, JOURNAL_PLACE + position, record, 1) ?:
		       open_record(disk, position, record)			? 0 :
										  -EBADMSG;
}

/* A commit's records are written only after the commit before it has been flushed. */
int journal_survey(struct fresh *disk, struct journal_survey *survey)
{
	struct record *records = disk->scratch;
	unsigned int end = LOOK_AHEAD;
	bool is_broken = false;
	int error;

	*survey = (struct journal_survey){ .commit = disk->checkpoint.commit };
	for (unsigned int position = 0; position < end && position < JOURNAL_RECORDS; position++) {
		struct record *record = &records[position % SCRATCH_BLOCKS];

		if (record == records &&
		    (error = transfer_now(disk, OP_READ, JOURNAL_PLACE + position, records,
					  SCRATCH_BLOCKS)))
			return error;
		if (!open_record(disk, position, record)) {
			is_broken = true;
			continue;
		}
		end = position + 1 + LOOK_AHEAD;
		if (record->body.commit != survey->commit + 1) {
			survey->has_gap = true;
			break;
		}
		if (record->body.is_last && !is_broken) {
			survey->last_start = survey->end;
			survey->end = position + 1;
			survey->commit++;
		}
		survey->is_last_flushed = position >= survey->end;
	}
	return 0;
}
