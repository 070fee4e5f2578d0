// SPDX-License-Identifier: GPL-2.0
/* Writes io_uring's submissions, and checks its completions. */
#include "enclave/rings/uring.h"

#include <linux/errno.h>
#include <linux/falloc.h>
#include <linux/io_uring.h>

const char *uring_attach(struct uring_queue *queue, const struct host_uring *untrusted,
			 __s32 untrusted_descriptor)
{
	struct ring_regions regions = { 0 };

	ring_attach(&queue->submissions, &regions, &untrusted->submissions, RING_PRODUCER,
		    HOST_URING_ENTRIES, sizeof(struct io_uring_sqe));
	ring_attach(&queue->completions, &regions, &untrusted->completions, RING_CONSUMER,
		    HOST_URING_ENTRIES, sizeof(struct io_uring_cqe));
	queue->untrusted_descriptor = untrusted_descriptor;
	owners_init(&queue->places, HOST_URING_DEPTH);
	return regions.problem;
}

static _Bool is_transfer(const struct uring_command *command)
{
	return command->operation != URING_FLUSH && command->operation != URING_DISCARD;
}

static void describe(struct io_uring_sqe *entry, const struct uring_command *command)
{
	if (command->operation == URING_FLUSH) {
		entry->opcode = IORING_OP_FSYNC;
		entry->fsync_flags = IORING_FSYNC_DATASYNC;
		return;
	}
	entry->off = command->offset;
	if (command->operation == URING_DISCARD) {
		entry->opcode = IORING_OP_FALLOCATE;
		entry->addr = command->size;
		entry->len = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
		return;
	}
	entry->opcode = command->operation == URING_READ ? IORING_OP_READ : IORING_OP_WRITE;
	entry->addr = (__host_cast unsigned long)command->buffer;
	entry->len = command->size;
	if (command->operation == URING_DURABLE_WRITE)
		entry->rw_flags = RWF_DSYNC;
}

_Bool uring_submit(struct uring_queue *queue, struct uring_command *command)
{
	struct io_uring_sqe entry;

	if (!queue->places.ours || !ring_has_room(&queue->submissions))
		return 0;
	/* An initialiser might leave bytes of our stack in the unions. */
	__builtin_memset(&entry, 0, sizeof(entry));
	entry.fd = queue->untrusted_descriptor;
	entry.user_data = owners_lend(&queue->places);
	describe(&entry, command);
	queue->commands[entry.user_data] = command;
	ring_put(&queue->submissions, &entry);
	return 1;
}

void uring_flush(struct uring_queue *queue)
{
	ring_publish(&queue->submissions);
}

/* Linux itself finishes a short transfer where it can. */
static enum uring_result judge(const struct uring_command *command, __s64 untrusted_result)
{
	if (untrusted_result == (is_transfer(command) ? command->size : 0))
		return URING_DONE;
	/* A discard is only advice. */
	if (command->operation == URING_DISCARD && untrusted_result == -EOPNOTSUPP)
		return URING_DONE;
	if (command->operation != URING_READ &&
	    (untrusted_result == -ENOSPC || untrusted_result == -EDQUOT ||
	     untrusted_result == -EFBIG))
		return URING_NO_SPACE;
	return URING_FAILED;
}

unsigned int uring_collect(struct uring_queue *queue, struct uring_command **done,
			   unsigned int most)
{
	unsigned int count = 0;

	if (!ring_has_room(&queue->completions))
		return 0;
	for (; most && ring_room(&queue->completions); most--) {
		struct io_uring_cqe untrusted;

		ring_take(&queue->completions, &untrusted);
		if (!owners_take_back(&queue->places, untrusted.user_data))
			continue;
		done[count] = queue->commands[untrusted.user_data];
		done[count]->result = judge(done[count], untrusted.res);
		count++;
	}
	ring_publish(&queue->completions);
	return count;
}
