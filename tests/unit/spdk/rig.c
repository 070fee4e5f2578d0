// SPDX-License-Identifier: GPL-2.0
/* Joins the enclave's disk driver to the software controller, on the host. */
#include "rig.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "loader/wake.h"

#define TEST_SECONDS 60
/* Stands for the enclave, which the host's addresses must avoid. */
#define ENCLAVE_END 0x100000

struct rig rig = { .options = { .path = RIG_IMAGE, .host_cache = true, .cpus = 1 } };
struct host_boot untrusted_boot;
static uint64_t skipped_ns;

void *host_range(__u64 address, __u64 size)
{
	return address < ENCLAVE_END || address % 8 || address + size < address ? NULL :
										  (void *)address;
}

void copy_from_host(void *to, const void *from, unsigned long size)
{
	memcpy(to, from, size);
}

void copy_to_host(void *to, const void *from, unsigned long size)
{
	CHECK(dma_window_contains(to, size));
	memcpy(to, from, size);
}

void clear_host(void *to, unsigned long size)
{
	CHECK(dma_window_contains(to, size));
	memset(to, 0, size);
}

static void apply_hooks(unsigned int queue, const struct nvme_command *command,
			struct nvme_completion *completion)
{
	if (!queue && command->opcode == OPCODE_IDENTIFY && rig.hooks.identify)
		rig.hooks.identify(command->dword10 & 0xff, device_dma(command->prp[0], 4096));
	if (rig.hooks.completed)
		rig.hooks.completed(queue, command, completion);
}

/* With hooks, the tests keep to one command at a time. */
static void run_controller(void)
{
	struct device *device = &rig.nvme->device;
	uint32_t heads[2], tails[2];

	for (unsigned int queue = 0; queue < 2; queue++) {
		heads[queue] = rig.nvme->submissions[queue].head;
		tails[queue] = rig.nvme->completions[queue].tail;
	}
	while (device->ops->poll(device) || rig.nvme->in_progress)
		;
	for (unsigned int queue = 0; queue < 2; queue++) {
		if (heads[queue] != rig.nvme->submissions[queue].head)
			apply_hooks(queue, &rig.nvme->submissions[queue].entries[heads[queue]],
				    &rig.nvme->completions[queue].entries[tails[queue]]);
	}
	bus.shared->workers[0].need_wakeup = 1;
}

long host_call(unsigned long call, unsigned long function, unsigned long reg, unsigned long width,
	       unsigned long value)
{
	struct device *device = &rig.nvme->device;

	rig.notifications += call == HOST_PCI_NOTIFY;
	if (!rig.in_process)
		return devices_host_call(call, function, reg, width, value);
	if (call == HOST_PCI_READ) {
		value = device->ops->read(device, 0, reg, width);
		return rig.hooks.read_register ? rig.hooks.read_register(reg, value) : value;
	}
	if (call == HOST_PCI_WRITE)
		device->ops->write(device, 0, reg, width, value);
	else
		run_controller();
	return 0;
}

void *spdk_platform_zalloc(unsigned long size, unsigned long alignment)
{
	void *memory;

	CHECK(size < 1 << 20);
	CHECK_EQ(posix_memalign(&memory, alignment, size), 0);
	return memset(memory, 0, size);
}

void spdk_platform_free(void *memory)
{
	free(memory);
}

__u64 spdk_platform_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec + skipped_ns;
}

/* A controller in this process has answered already if it ever will, so time may fly. */
void spdk_platform_relax(void)
{
	if (rig.in_process)
		skipped_ns += 100000000;
	else
		sched_yield();
}

bool rig_fork(const char *name)
{
	pid_t child = fork();
	int status, fd;

	CHECK(child >= 0);
	if (child) {
		CHECK_EQ(waitpid(child, &status, 0), child);
		if (status)
			FAIL("%s ended with status %#x", name, status);
		return false;
	}
	alarm(TEST_SECONDS);
	unlink(RIG_IMAGE);
	fd = open(RIG_IMAGE, O_WRONLY | O_CREAT, 0600);
	CHECK_EQ(ftruncate(fd, RIG_IMAGE_SIZE), 0);
	close(fd);
	return true;
}

void rig_plug(void)
{
	struct device_error error;
	struct device *device = nvme_open(&rig.options, &error);

	if (!device)
		FAIL("%s", error.text);
	rig.nvme = (struct nvme *)device;
	CHECK_EQ(wake_init(rig.options.cpus), 0);
	if (rig.in_process) {
		CHECK(bus_create(&device, 1, rig.options.cpus, &error));
		device->ops->start(device);
		bus.shared->workers[0].need_wakeup = 1;
	} else {
		CHECK(devices_start(&device, 1, rig.options.cpus, &error));
	}
	untrusted_boot.pci = (uintptr_t)&bus.pci;
}

const char *rig_open(void)
{
	return pci_functions_init()								?:
		       spdk_controller_open(&rig.controller, pci_function(0), rig.options.cpus) ?:
		       spdk_disk_open(&rig.disk, &rig.controller,
				      pci_function(0)->untrusted_nvme_namespace);
}

const char *rig_start(void)
{
	rig_plug();
	return rig_open();
}

struct spdk_command *rig_wait(unsigned int queue)
{
	struct spdk_command *done;
	int count;

	while (!(count = spdk_queue_poll(rig.controller.queues[queue], &done, 1)))
		sched_yield();
	CHECK_EQ(count, 1);
	return done;
}

enum spdk_result rig_execute(struct spdk_command command)
{
	CHECK(spdk_queue_submit(rig.controller.queues[0], &rig.disk, &command));
	CHECK(rig_wait(0) == &command);
	return command.result;
}
