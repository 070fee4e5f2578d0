// SPDX-License-Identifier: GPL-2.0
/* SPDK's NVMe driver, against any completions. Only a command that is outstanding may end. */
#include <fcntl.h>

#include "fuzz/snapshot.h"
#include "unit/spdk/rig.h"

#define PHASE (1ULL << 48)
#define BUFFER_SECTORS 256

static struct nvme_completion_queue *completions;
static void *buffer;

static struct {
	struct spdk_command commands[SPDK_QUEUE_DEPTH];
	bool outstanding[SPDK_QUEUE_DEPTH];
	uint32_t completed;
} run;

static void start(void)
{
	int fd = open(RIG_IMAGE, O_WRONLY | O_CREAT, 0600);

	CHECK_EQ(ftruncate(fd, RIG_IMAGE_SIZE), 0);
	/* The controller refuses an image that has a writer. */
	close(fd);
	/* Others share this folder and image, and the controller runs no more after the start. */
	rig.options.read_only = rig.in_process = true;
	CHECK(!rig_start());
	bus.shared->workers[0].need_wakeup = 0;
	buffer = dma_window_alloc(BUFFER_SECTORS * RIG_SECTOR, 0);
	completions = &rig.nvme->completions[1];
	snapshot_add(completions->entries, completions->size * sizeof(*completions->entries));
	snapshot_add(&run, sizeof(run));
	snapshot_take();
}

static void submit(uint8_t number)
{
	if (run.outstanding[number])
		return;
	run.commands[number] = (struct spdk_command){
		.operation = TAKE(uint8_t) % (SPDK_ZERO + 1),
		.sectors = 1 + TAKE(uint8_t),
		.buffer = buffer,
	};
	run.outstanding[number] =
		spdk_queue_submit(rig.controller.queues[0], &rig.disk, &run.commands[number]);
}

/* With zeros for input, this completes the oldest outstanding command. */
static void complete(uint8_t ahead)
{
	const struct nvme_submission_queue *submissions = &rig.nvme->submissions[1];
	uint32_t position = run.completed++;
	uint64_t id = submissions->entries[(position + ahead) % submissions->size].id;

	completions->entries[position % completions->size].outcome =
		(id << 32 | (position / completions->size % 2 ? 0 : PHASE)) ^ TAKE(uint64_t);
}

static bool collect(unsigned int most)
{
	struct spdk_command **done = malloc(most * sizeof(*done));
	int count = spdk_queue_poll(rig.controller.queues[0], done, most);

	for (int i = 0; i < count; i++) {
		CHECK(run.outstanding[done[i] - run.commands]);
		run.outstanding[done[i] - run.commands] = false;
	}
	free(done);
	return count >= 0;
}

static void fuzz(void)
{
	if (!completions)
		start();
	snapshot_restore();
	while (input.size) {
		uint8_t step = TAKE(uint8_t);

		if (step % 2)
			submit(step / 2);
		else if (step % 4)
			complete(step / 4);
		else if (!collect(1 + step / 4))
			return;
	}
}
