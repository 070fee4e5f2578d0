// SPDX-License-Identifier: GPL-2.0
/*
 * The software NVMe controller as a PCI device: its registers, and how it starts, resets and shuts
 * down. It has one namespace, which is the image.
 */
#include <stdlib.h>
#include <unistd.h>

#include "loader/devices/nvme/nvme.h"

#define NVME_DEVICE_ID 0x0010

#define REG_CAP_LOW 0x00
#define REG_CAP_HIGH 0x04
#define REG_VS 0x08
#define REG_CC 0x14
#define REG_CSTS 0x1c
#define REG_AQA 0x24
#define REG_ASQ 0x28
#define REG_ACQ_HIGH 0x34

#define CAP_CONTIGUOUS_QUEUES (1 << 16)
#define CAP_TIMEOUT_10_S (20 << 24)
#define CAP_HIGH_NVM_COMMANDS (1 << 5)
#define CC_ENABLE 1
#define CC_PAGE_SIZE (15 << 7)
#define CC_SHUTDOWN (3 << 14)
#define CSTS_READY 1
#define CSTS_FATAL 2
#define CSTS_SHUT_DOWN (2 << 2)

static struct nvme *nvme_of(struct device *device)
{
	return (struct nvme *)((char *)device - offsetof(struct nvme, device));
}

static bool nvme_poll(struct device *device)
{
	return nvme_poll_queues(nvme_of(device), nvme_execute_admin);
}

static void nvme_remind(struct device *device)
{
	nvme_remind_cpus(nvme_of(device));
}

static uint64_t admin_address(const struct nvme *nvme, unsigned int index)
{
	return nvme->admin_addresses[index] | (uint64_t)nvme->admin_addresses[index + 1] << 32;
}

static void enable(struct nvme *nvme)
{
	uint32_t submissions = (nvme->admin_sizes & 0xfff) + 1;
	uint32_t completions = (nvme->admin_sizes >> 16 & 0xfff) + 1;

	if (nvme->configuration & CC_PAGE_SIZE ||
	    nvme_create_completion_queue(nvme, 0, admin_address(nvme, 2), completions) ||
	    nvme_create_submission_queue(nvme, 0, admin_address(nvme, 0), submissions, 0))
		nvme->status = CSTS_FATAL;
	else
		nvme->status = CSTS_READY;
}

static void reset(struct nvme *nvme)
{
	nvme_drain(nvme);
	for (unsigned int id = 0; id < nvme->queue_count; id++) {
		nvme->submissions[id].entries = NULL;
		nvme->completions[id].entries = NULL;
	}
	nvme->status = 0;
}

static void shut_down(struct nvme *nvme)
{
	struct image_request flush = { .operation = IMAGE_FLUSH };

	nvme_drain(nvme);
	image_execute(&nvme->image, &flush);
	nvme->status |= flush.error ? CSTS_FATAL : CSTS_SHUT_DOWN;
}

static void configure(struct nvme *nvme, uint32_t value)
{
	uint32_t changed = nvme->configuration ^ value;

	nvme->configuration = value;
	if (changed & CC_ENABLE)
		(value & CC_ENABLE ? enable : reset)(nvme);
	if (changed & value & CC_SHUTDOWN)
		shut_down(nvme);
}

static uint32_t nvme_read(struct device *device, unsigned int bar, uint32_t offset,
			  unsigned int width)
{
	const struct nvme *nvme = nvme_of(device);

	if (bar || width != 4)
		return 0;
	switch (offset) {
	case REG_CAP_LOW:
		return (NVME_MAX_QUEUE_ENTRIES - 1) | CAP_CONTIGUOUS_QUEUES | CAP_TIMEOUT_10_S;
	case REG_CAP_HIGH:
		return NVME_DOORBELL_STRIDE_SHIFT | CAP_HIGH_NVM_COMMANDS;
	case REG_VS:
		return NVME_VERSION;
	case REG_CC:
		return nvme->configuration;
	case REG_CSTS:
		return nvme->status;
	case REG_AQA:
		return nvme->admin_sizes;
	case REG_ASQ ... REG_ACQ_HIGH:
		return nvme->admin_addresses[(offset - REG_ASQ) / 4];
	default:
		return 0;
	}
}

static void nvme_write(struct device *device, unsigned int bar, uint32_t offset, unsigned int width,
		       uint32_t value)
{
	struct nvme *nvme = nvme_of(device);

	if (bar || width != 4)
		return;
	if (offset == REG_CC)
		configure(nvme, value);
	else if (offset == REG_AQA)
		nvme->admin_sizes = value;
	else if (offset >= REG_ASQ && offset <= REG_ACQ_HIGH)
		nvme->admin_addresses[(offset - REG_ASQ) / 4] = value;
}

static void nvme_hand_over(struct device *device)
{
	close(nvme_of(device)->image.fd);
}

static void nvme_start(struct device *device)
{
	struct nvme *nvme = nvme_of(device);

	nvme->io = image_queue_create(&nvme->image, device);
}

static int nvme_wait_fd(struct device *device)
{
	return image_queue_wait_fd(nvme_of(device)->io);
}

static const struct device_ops nvme_ops = {
	.hand_over = nvme_hand_over,
	.start = nvme_start,
	.read = nvme_read,
	.write = nvme_write,
	.poll = nvme_poll,
	.wait_fd = nvme_wait_fd,
	.remind = nvme_remind,
};

struct device *nvme_open(const struct nvme_options *options, struct device_error *error)
{
	struct nvme *nvme = calloc(1, sizeof(*nvme));

	if (!nvme) {
		device_error_set(error, "out of memory for %s", options->path);
		return NULL;
	}
	if (!image_open(&nvme->image, options, error) ||
	    (options->allows_snapshots && !image_allow_snapshots(&nvme->image, error))) {
		free(nvme);
		return NULL;
	}
	nvme->queue_count = 1 + options->cpus;
	nvme->device.ops = &nvme_ops;
	nvme->device.bar_sizes[0] = NVME_BAR_SIZE;
	nvme->device.dma_size = HOST_PCI_NVME_DMA_SIZE(options->cpus);
	device_set_identity(&nvme->device, NVME_VENDOR, NVME_DEVICE_ID, HOST_PCI_CLASS_NVME, 0);
	return &nvme->device;
}

uint64_t nvme_size(struct device *device)
{
	return nvme_of(device)->image.size;
}

bool nvme_snapshot(struct device *device, struct snapshot *snapshot)
{
	return image_snapshot(&nvme_of(device)->image, device, snapshot);
}
