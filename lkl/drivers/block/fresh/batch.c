// SPDX-License-Identifier: GPL-2.0
/* Lets a task start many transfers, and wait for them all. */
#include "fresh.h"

void batch_expect(struct batch *batch)
{
	with_lock(batch->disk)
		batch->pending++;
}

void batch_note_done(struct batch *batch, int error)
{
	/* The batch may be gone once the lock is free. */
	struct fresh *disk = batch->disk;

	with_lock(disk) {
		batch->error = batch->error ?: error;
		if (!--batch->pending)
			wake_up_all(&disk->events);
	}
}

static void on_transfer(struct transfer *transfer, int error)
{
	batch_note_done(container_of(transfer, struct batch, transfer), error);
}

void batch_init(struct batch *batch, struct fresh *disk)
{
	*batch = (struct batch){ .transfer.done = on_transfer, .disk = disk };
}

void batch_add(struct batch *batch, enum operation operation, u64 place, void *blocks,
	       unsigned int count)
{
	batch_expect(batch);
	device_transfer(batch->disk, &batch->transfer, operation, place, blocks, count);
}

int batch_wait(struct batch *batch)
{
	struct fresh *disk = batch->disk;

	spin_lock_irq(&disk->lock);
	wait_event_lock_irq(disk->events, !batch->pending, disk->lock);
	spin_unlock_irq(&disk->lock);
	return batch->error;
}

int transfer_now(struct fresh *disk, enum operation operation, u64 place, void *blocks,
		 unsigned int count)
{
	struct batch batch;

	batch_init(&batch, disk);
	batch_add(&batch, operation, place, blocks, count);
	return batch_wait(&batch);
}
