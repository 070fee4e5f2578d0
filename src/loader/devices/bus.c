// SPDX-License-Identifier: GPL-2.0
/*
 * The bus on which the enclave finds its devices: lays out their PCI functions and the DMA window
 * in shared memory, and implements what device.h offers to a device.
 */
#include "loader/devices/bus.h"

#include <linux/pci_regs.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/report.h"
#include "host/limits.h"
#include "loader/wake.h"

/* Unlike any address of ours, so that a driver that confuses the two fails at once. */
#define DMA_IOVA (1ULL << 56)

#define HUGE_PAGE_SIZE (2UL << 20)
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

struct bus bus;

void device_error_set(struct device_error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
}

void device_fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(bus.shared->failure.text, sizeof(bus.shared->failure.text), format, arguments);
	va_end(arguments);
	_exit(STATUS_RUNTIME_FAILURE);
}

void device_set_identity(struct device *device, uint16_t vendor, uint16_t id, uint32_t class_code,
			 uint8_t revision)
{
	uint16_t command = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE;
	uint32_t class_revision = class_code << 8 | revision;

	memcpy(&device->config[PCI_VENDOR_ID], &vendor, sizeof(vendor));
	memcpy(&device->config[PCI_DEVICE_ID], &id, sizeof(id));
	memcpy(&device->config[PCI_COMMAND], &command, sizeof(command));
	memcpy(&device->config[PCI_CLASS_REVISION], &class_revision, sizeof(class_revision));
}

void *device_dma(uint64_t iova, uint64_t size)
{
	uint64_t offset = iova - bus.pci.dma_iova;

	if (offset >= bus.pci.dma_size || size > bus.pci.dma_size - offset)
		return NULL;
	return (char *)bus.pci.dma_address + offset;
}

void device_dma_gather(const void *memory, size_t size)
{
	static atomic_bool tried[HOST_PCI_MAX_DMA_SIZE / HUGE_PAGE_SIZE];
	size_t offset = (uintptr_t)memory - bus.pci.dma_address;

	if (offset >= bus.pci.dma_size || size > bus.pci.dma_size - offset)
		return;
	for (size_t i = offset / HUGE_PAGE_SIZE; i * HUGE_PAGE_SIZE < offset + size; i++) {
		char *start = (char *)bus.pci.dma_address + i * HUGE_PAGE_SIZE;

		if (tried[i])
			continue;
		tried[i] = true;
		/* The kernel wants a page to be there already. Before Linux 6.1 this just fails. */
		(void)*(volatile char *)start;
		madvise(start, HUGE_PAGE_SIZE, MADV_COLLAPSE);
	}
}

void device_wake_cpu(unsigned int cpu)
{
	wake_cpu(cpu);
}

void bus_wake(unsigned int function)
{
	unsigned int worker = bus.worker_of[function];

	/* A full fence: either the worker's last poll sees the work, or this sees its flag. */
	if (atomic_exchange(&bus.shared->workers[worker].need_wakeup, 0))
		eventfd_write(bus.wake_fds[worker], 1);
}

void device_wake_self(struct device *device)
{
	bus_wake(device->function);
}

struct device_counters device_counters(const struct device *device)
{
	return *device->counters;
}

static void *map_shared_at(void *address, uint64_t size, struct device_error *error)
{
	int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
	void *memory = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (memory != MAP_FAILED)
		return memory;
	device_error_set(error, "cannot map %llu KiB for the devices: %m",
			 (unsigned long long)size >> 10);
	return NULL;
}

static void *map_shared(uint64_t size, struct device_error *error)
{
	return map_shared_at(NULL, size, error);
}

/* In whole, aligned huge pages, for device_dma_gather(). */
static void *map_window(uint64_t size, struct device_error *error)
{
	uint64_t rounded = roundup(size, HUGE_PAGE_SIZE);
	char *room = map_shared(rounded + HUGE_PAGE_SIZE, error);

	return room ? map_shared_at(room + -(uintptr_t)room % HUGE_PAGE_SIZE, rounded, error) :
		      NULL;
}

uint32_t device_read_nothing(struct device *device, unsigned int bar, uint32_t offset,
			     unsigned int width)
{
	(void)device, (void)bar, (void)offset, (void)width;
	return UINT32_MAX;
}

void device_write_nothing(struct device *device, unsigned int bar, uint32_t offset,
			  unsigned int width, uint32_t value)
{
	(void)device, (void)bar, (void)offset, (void)width, (void)value;
}

static bool add_function(struct device *device, unsigned int index, struct device_error *error)
{
	struct host_pci_function *function = &bus.pci.functions[index];

	device->counters = &bus.shared->functions[index].counters;
	device->cpus = bus.cpus;
	device->function = index;
	bus.pci.dma_size += roundup(device->dma_size, HOST_PCI_PAGE_SIZE);
	if (device->ops->attach)
		return true;

	for (unsigned int bar = 0; bar < HOST_PCI_BARS; bar++) {
		if (!device->bar_sizes[bar])
			continue;
		device->bars[bar] = map_shared(device->bar_sizes[bar], error);
		if (!device->bars[bar])
			return false;
		function->bars[bar].address = (uintptr_t)device->bars[bar];
		function->bars[bar].size = device->bar_sizes[bar];
	}
	function->flags = HOST_PCI_SERVED;
	function->need_wakeup = (uintptr_t)&bus.shared->workers[bus.worker_of[index]];
	memcpy(function->config, device->config, sizeof(function->config));
	bus.devices[index] = device;
	return true;
}

/* A worker spins, so there is one for each device only while the virtual CPUs leave it a core. */
static bool create_workers(struct device_error *error)
{
	bus.host_cores = limits_cores();
	bus.worker_count = 1;
	while (bus.worker_count < bus.software_count &&
	       bus.cpus + bus.worker_count < bus.host_cores)
		bus.worker_count++;

	for (unsigned int worker = 0; worker < bus.worker_count; worker++) {
		bus.wake_fds[worker] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (bus.wake_fds[worker] < 0) {
			device_error_set(error, "cannot create an eventfd for the devices: %m");
			return false;
		}
	}
	return true;
}

bool bus_create(struct device *const *devices, unsigned int count, unsigned int cpus,
		struct device_error *error)
{
	if (count > HOST_PCI_MAX_FUNCTIONS) {
		device_error_set(error, "%u disks and network cards are too many; the limit is %u",
				 count, HOST_PCI_MAX_FUNCTIONS);
		return false;
	}
	bus.device_count = count;
	for (unsigned int i = 0; i < count; i++)
		bus.software_count += !devices[i]->ops->attach;
	bus.cpus = cpus;
	bus.shared = map_shared(sizeof(*bus.shared), error);
	if (!bus.shared || !create_workers(error))
		return false;
	for (unsigned int i = 0, served = 0; i < count; i++) {
		if (!devices[i]->ops->attach)
			bus.worker_of[i] = served++ % bus.worker_count;
		if (!add_function(devices[i], i, error))
			return false;
	}
	if (bus.pci.dma_size > HOST_PCI_MAX_DMA_SIZE) {
		device_error_set(error, "%u devices on %u CPUs need too many buffers; lower --cpus",
				 count, cpus);
		return false;
	}
	bus.pci.function_count = count;
	for (unsigned int i = 0; i < count; i++) {
		if (devices[i]->ops->attach &&
		    !devices[i]->ops->attach(devices[i], &bus.pci, error))
			return false;
	}
	if (bus.software_count < count)
		return true;
	bus.pci.dma_iova = DMA_IOVA;
	bus.pci.dma_address = (uintptr_t)map_window(bus.pci.dma_size, error);
	return bus.pci.dma_address;
}
