// SPDX-License-Identifier: GPL-2.0
/* Submits commands to SPDK's I/O queues, and collects them. */
#include "spdk/queue_pair.h"

struct spdk_queue {
	struct spdk_nvme_qpair *qpair;
	unsigned int depth, outstanding;
	struct spdk_command **done;
	struct spdk_command *interrupted[SPDK_QUEUE_DEPTH];
};

struct spdk_queue *queue_create(struct spdk_nvme_ctrlr *driver, unsigned int depth)
{
	struct spdk_queue *queue = spdk_platform_zalloc(sizeof(*queue), 64);
	struct spdk_nvme_io_qpair_opts options;

	if (!queue)
		return NULL;
	spdk_nvme_ctrlr_get_default_io_qpair_opts(driver, &options, sizeof(options));
	options.io_queue_requests = depth;
	options.delay_cmd_submit = true;
	queue->depth = depth;
	queue->qpair = spdk_nvme_ctrlr_alloc_io_qpair(driver, &options, sizeof(options));
	if (queue->qpair)
		return queue;
	spdk_platform_free(queue);
	return NULL;
}

static enum spdk_result result_of(struct spdk_nvme_status status)
{
	if (status.sct == SPDK_NVME_SCT_MEDIA_ERROR)
		return SPDK_MEDIUM_ERROR;
	if (status.sct != SPDK_NVME_SCT_GENERIC)
		return SPDK_FAILED;
	switch (status.sc) {
	case SPDK_NVME_SC_SUCCESS:
		return SPDK_DONE;
	case SPDK_NVME_SC_CAPACITY_EXCEEDED:
		return SPDK_NO_SPACE;
	case SPDK_NVME_SC_INVALID_OPCODE:
		return SPDK_UNSUPPORTED;
	default:
		return SPDK_FAILED;
	}
}

/* Runs only where queue->done has just been given room for all that can be completed. */
static void command_done(void *argument, const struct spdk_nvme_cpl *completion)
{
	struct spdk_command *command = argument;

	command->result = result_of(completion->status);
	command->queue->outstanding--;
	*command->queue->done++ = command;
}

/* SPDK would split a command that is too long, and complete one with a bad buffer on the spot. */
static bool well_formed(const struct spdk_disk *disk, const struct spdk_command *command)
{
	uint64_t size = (uint64_t)command->sectors * disk->sector_size;

	switch (command->operation) {
	case SPDK_FLUSH:
		return true;
	case SPDK_ZERO:
		return size && command->sectors <= SPDK_MAX_ZERO_SECTORS;
	case SPDK_DISCARD:
		size = sizeof(struct spdk_nvme_dsm_range);
		/* fallthrough */
	default:
		return size && size <= disk->max_transfer &&
		       dma_window_contains(command->buffer, size) &&
		       (__host_cast uintptr_t)command->buffer % HOST_PCI_PAGE_SIZE == 0;
	}
}

/* SPDK's own helper would allocate a buffer for the range. */
static int submit_discard(struct spdk_queue *queue, struct spdk_command *command)
{
	struct spdk_nvme_dsm_range range = {
		.length = command->sectors,
		.starting_lba = command->sector,
	};
	struct spdk_nvme_cmd entry = {
		.opc = SPDK_NVME_OPC_DATASET_MANAGEMENT,
		.nsid = command->disk->namespace->id,
		.cdw11 = SPDK_NVME_DSM_ATTR_DEALLOCATE,
	};

	copy_to_host(command->buffer, &range, sizeof(range));
	return spdk_nvme_ctrlr_cmd_io_raw(queue->qpair->ctrlr, queue->qpair, &entry,
					  (__host_cast void *)command->buffer, sizeof(range),
					  command_done, command);
}

/* SPDK's own helper cannot ask for deallocation. */
static int submit_zero(struct spdk_queue *queue, struct spdk_command *command, uint32_t flags)
{
	const uint32_t deallocate = 1u << 25;
	struct spdk_nvme_cmd entry = {
		.opc = SPDK_NVME_OPC_WRITE_ZEROES,
		.nsid = command->disk->namespace->id,
		.cdw10 = command->sector,
		.cdw11 = command->sector >> 32,
		.cdw12 = (command->sectors - 1) | flags | (command->deallocate ? deallocate : 0),
	};

	return spdk_nvme_ctrlr_cmd_io_raw(queue->qpair->ctrlr, queue->qpair, &entry, NULL, 0,
					  command_done, command);
}

static int submit(struct spdk_queue *queue, struct spdk_command *command)
{
	uint32_t flags = command->force_unit_access ? SPDK_NVME_IO_FLAGS_FORCE_UNIT_ACCESS : 0;
	struct spdk_nvme_ns *namespace = command->disk->namespace;
	/* SPDK only translates this address. */
	void *buffer = (__host_cast void *)command->buffer;

	switch (command->operation) {
	case SPDK_READ:
		return spdk_nvme_ns_cmd_read(namespace, queue->qpair, buffer, command->sector,
					     command->sectors, command_done, command, flags);
	case SPDK_WRITE:
		return spdk_nvme_ns_cmd_write(namespace, queue->qpair, buffer, command->sector,
					      command->sectors, command_done, command, flags);
	case SPDK_FLUSH:
		return spdk_nvme_ns_cmd_flush(namespace, queue->qpair, command_done, command);
	case SPDK_DISCARD:
		return submit_discard(queue, command);
	case SPDK_ZERO:
		return submit_zero(queue, command, flags);
	}
	return -EINVAL;
}

bool spdk_queue_submit(struct spdk_queue *queue, const struct spdk_disk *disk,
		       struct spdk_command *command)
{
	command->queue = queue;
	command->disk = disk;
	if (queue->outstanding == queue->depth || !well_formed(disk, command) ||
	    submit(queue, command))
		return false;
	queue->outstanding++;
	return true;
}

int spdk_queue_poll(struct spdk_queue *queue, struct spdk_command **done, unsigned int most)
{
	int result;

	queue->done = done;
	result = spdk_nvme_qpair_process_completions(queue->qpair, most);
	return result < 0 ? result : queue->done - done;
}

bool queue_restart(struct spdk_queue *queue)
{
	struct spdk_command **command = queue->interrupted, **end;

	queue->done = queue->interrupted;
	nvme_qpair_abort_reqs(queue->qpair, true);
	end = queue->done;
	if (nvme_transport_ctrlr_connect_qpair(queue->qpair->ctrlr, queue->qpair))
		return false;
	for (; command < end; command++) {
		if (!spdk_queue_submit(queue, (*command)->disk, *command))
			return false;
	}
	return true;
}

const char *spdk_disk_error(void)
{
	return enclave_error("the controller has failed");
}
