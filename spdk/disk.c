// SPDX-License-Identifier: GPL-2.0
/* Drives SPDK's NVMe driver on behalf of spdk/disk.h. */
#include "nvme_internal.h"

#define ADMIN_TIMEOUT_MS 30000
#define READY_TIMEOUT_UNIT_MS 500
/* SPDK holds back a quarter of a queue's entries, so this many give SPDK_QUEUE_DEPTH trackers. */
#define QUEUE_ENTRIES (SPDK_QUEUE_DEPTH * 4 / 3)

/* NVMe 1.4 is newer than this SPDK's headers. */
#define NAMESPACE_ATTRIBUTES_BYTE 99
#define NAMESPACE_WRITE_PROTECTED 1

struct spdk_queue {
	const struct spdk_disk *disk;
	struct spdk_nvme_ns *namespace;
	struct spdk_nvme_qpair *qpair;
	unsigned int outstanding;
	struct spdk_command **done;
};

extern const struct spdk_nvme_transport_ops pcie_ops;

static struct spdk_nvme_ctrlr *start_controller(const struct pci_function *function,
						unsigned int queues)
{
	const struct spdk_nvme_transport_id id = {
		.trstring = "PCIE",
		.trtype = SPDK_NVME_TRANSPORT_PCIE,
	};
	/* What is left at zero is off: keep-alive, the host identifier, weighted arbitration. */
	const struct spdk_nvme_ctrlr_opts options = {
		.opts_size = sizeof(options),
		.num_io_queues = queues,
		.io_queue_size = QUEUE_ENTRIES,
		.admin_queue_size = DEFAULT_ADMIN_QUEUE_SIZE,
		.admin_timeout_ms = ADMIN_TIMEOUT_MS,
		.transport_retry_count = SPDK_NVME_DEFAULT_RETRY_COUNT,
		.disable_error_logging = true,
	};
	struct spdk_nvme_ctrlr *controller;
	uint64_t timeout_ms, deadline;

	if (!nvme_get_transport(id.trstring))
		spdk_nvme_transport_register(&pcie_ops);
	controller = nvme_transport_ctrlr_construct(&id, &options, (void *)function);
	if (!controller)
		return NULL;
	nvme_qpair_set_state(controller->adminq, NVME_QPAIR_ENABLED);

	/* SPDK's own time-outs are for each step, and the controller can turn some of them off. */
	timeout_ms = ADMIN_TIMEOUT_MS + 2 * READY_TIMEOUT_UNIT_MS * controller->cap.bits.to;
	deadline = spdk_platform_now_ns() + timeout_ms * 1000000;
	while (controller->state != NVME_CTRLR_STATE_READY) {
		enum nvme_ctrlr_state before = controller->state;

		if (nvme_ctrlr_process_init(controller) || controller->is_failed ||
		    spdk_platform_now_ns() > deadline)
			return NULL;
		if (controller->state == before)
			spdk_platform_relax();
	}
	return controller;
}

static void describe(struct spdk_disk *disk, struct spdk_nvme_ns *namespace)
{
	const uint8_t *data = (const uint8_t *)spdk_nvme_ns_get_data(namespace);
	uint32_t flags = spdk_nvme_ns_get_flags(namespace);
	uint32_t entries = namespace->ctrlr->opts.io_queue_size;

	*disk = (struct spdk_disk){
		.sectors = spdk_nvme_ns_get_num_sectors(namespace),
		.sector_size = spdk_nvme_ns_get_sector_size(namespace),
		.max_transfer = spdk_nvme_ns_get_max_io_xfer_size(namespace),
		.read_only = data[NAMESPACE_ATTRIBUTES_BYTE] & NAMESPACE_WRITE_PROTECTED,
		.write_cache = flags & SPDK_NVME_NS_FLUSH_SUPPORTED,
		.can_discard = flags & SPDK_NVME_NS_DEALLOCATE_SUPPORTED,
		.can_zero = flags & SPDK_NVME_NS_WRITE_ZEROES_SUPPORTED,
		.queue_depth = entries - spdk_max(entries / 4, 1u),
	};
}

static bool add_queue(struct spdk_disk *disk, struct spdk_nvme_ns *namespace)
{
	struct spdk_queue *queue = spdk_platform_zalloc(sizeof(*queue), 64);
	struct spdk_nvme_io_qpair_opts options;

	if (!queue)
		return false;
	spdk_nvme_ctrlr_get_default_io_qpair_opts(namespace->ctrlr, &options, sizeof(options));
	options.io_queue_requests = disk->queue_depth;
	options.delay_cmd_submit = true;
	queue->disk = disk;
	queue->namespace = namespace;
	queue->qpair = spdk_nvme_ctrlr_alloc_io_qpair(namespace->ctrlr, &options, sizeof(options));
	disk->queues[disk->queue_count++] = queue;
	return queue->qpair;
}

const char *spdk_disk_open(struct spdk_disk *disk, const struct pci_function *function,
			   unsigned int queues)
{
	struct spdk_nvme_ctrlr *controller;
	struct spdk_nvme_ns *namespace;

	enclave_forget_error();
	controller = start_controller(function, spdk_min(queues, (unsigned int)ENCLAVE_MAX_CPUS));
	if (!controller)
		return enclave_error("the controller does not become ready");
	namespace =
		spdk_nvme_ctrlr_get_ns(controller, spdk_nvme_ctrlr_get_first_active_ns(controller));
	if (!namespace || !spdk_nvme_ns_is_active(namespace))
		return enclave_error("the controller has no active namespace");
	if (!controller->opts.num_io_queues)
		return "the controller grants no I/O queue";

	describe(disk, namespace);
	enclave_forget_error();
	while (disk->queue_count < controller->opts.num_io_queues) {
		if (!add_queue(disk, namespace))
			return enclave_error("there is no memory for its queues");
	}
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

/* Runs only within spdk_queue_poll(), at most once for each completion that it allows. */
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
		.nsid = queue->namespace->id,
		.cdw11 = SPDK_NVME_DSM_ATTR_DEALLOCATE,
	};

	copy_to_host(command->buffer, &range, sizeof(range));
	return spdk_nvme_ctrlr_cmd_io_raw(queue->namespace->ctrlr, queue->qpair, &entry,
					  (__host_cast void *)command->buffer, sizeof(range),
					  command_done, command);
}

/* SPDK's own helper cannot ask for deallocation. */
static int submit_zero(struct spdk_queue *queue, struct spdk_command *command, uint32_t flags)
{
	const uint32_t deallocate = 1u << 25;
	struct spdk_nvme_cmd entry = {
		.opc = SPDK_NVME_OPC_WRITE_ZEROES,
		.nsid = queue->namespace->id,
		.cdw10 = command->sector,
		.cdw11 = command->sector >> 32,
		.cdw12 = (command->sectors - 1) | flags | (command->deallocate ? deallocate : 0),
	};

	return spdk_nvme_ctrlr_cmd_io_raw(queue->namespace->ctrlr, queue->qpair, &entry, NULL, 0,
					  command_done, command);
}

static int submit(struct spdk_queue *queue, struct spdk_command *command)
{
	uint32_t flags = command->force_unit_access ? SPDK_NVME_IO_FLAGS_FORCE_UNIT_ACCESS : 0;
	/* SPDK only translates this address. */
	void *buffer = (__host_cast void *)command->buffer;

	switch (command->operation) {
	case SPDK_READ:
		return spdk_nvme_ns_cmd_read(queue->namespace, queue->qpair, buffer,
					     command->sector, command->sectors, command_done,
					     command, flags);
	case SPDK_WRITE:
		return spdk_nvme_ns_cmd_write(queue->namespace, queue->qpair, buffer,
					      command->sector, command->sectors, command_done,
					      command, flags);
	case SPDK_FLUSH:
		return spdk_nvme_ns_cmd_flush(queue->namespace, queue->qpair, command_done,
					      command);
	case SPDK_DISCARD:
		return submit_discard(queue, command);
	case SPDK_ZERO:
		return submit_zero(queue, command, flags);
	}
	return -EINVAL;
}

bool spdk_queue_submit(struct spdk_queue *queue, struct spdk_command *command)
{
	command->queue = queue;
	if (queue->outstanding == queue->disk->queue_depth || !well_formed(queue->disk, command) ||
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

const char *spdk_disk_error(void)
{
	return enclave_error("the controller has failed");
}
