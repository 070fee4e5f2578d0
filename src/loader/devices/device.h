/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a software device must implement, and what the device process offers it. A software device
 * is one that we imitate for the enclave's drivers, such as an NVMe drive over an image.
 *
 * All its queues and buffers lie in the DMA window, one range of host memory that the enclave's
 * drivers name by bus addresses (IOVAs). A doorbell is a word that a driver stores to when it has
 * added work.
 */
#ifndef LOADER_DEVICES_DEVICE_H
#define LOADER_DEVICES_DEVICE_H

#include <stddef.h>

#include "loader/devices/devices.h"

#define DEVICE_REMINDER_NS 100000

struct device_ops {
	/*
	 * A real device has this and no other. It runs in the loader, and fills in the device's
	 * function and, for all devices, a DMA window of at least pci->dma_size.
	 */
	bool (*attach)(struct device *device, struct host_pci *pci, struct device_error *error);

	/* Optional. Runs in the loader, to close what is the device process's alone from now on. */
	void (*hand_over)(struct device *device);

	/* The rest run in the device process, and a device's always on the same thread. */

	/* Optional. Runs first. May call device_fail(). */
	void (*start)(struct device *device);
	/*
	 * The control registers. The access is aligned, inside the BAR, and 1, 2 or 4 bytes wide.
	 */
	uint32_t (*read)(struct device *device, unsigned int bar, uint32_t offset,
			 unsigned int width);
	void (*write)(struct device *device, unsigned int bar, uint32_t offset, unsigned int width,
		      uint32_t value);
	/*
	 * Looks at the doorbells, does a bounded amount of work, and says whether there was any. It
	 * may wait only with has_own_worker. Called in a tight loop, and once more after the
	 * need-wake-up flag is set.
	 */
	bool (*poll)(struct device *device);
	/*
	 * Called before each sleep: a descriptor that becomes readable when poll() has work that no
	 * doorbell announces, or -1 if there can be none for now.
	 */
	int (*wait_fd)(struct device *device);
	/*
	 * Optional. Called about DEVICE_REMINDER_NS after the device set wants_reminder, which is
	 * clear again by then. This is when to interrupt a CPU that has left its work lying.
	 */
	void (*remind)(struct device *device);
};

/* Embed this in the device's own state, in ordinary heap memory: the fork copies it. */
struct device {
	/* The device's open function sets these. */
	const struct device_ops *ops;
	uint8_t config[HOST_PCI_CONFIG_SIZE];
	uint32_t bar_sizes[HOST_PCI_BARS]; /* multiples of the page size */
	uint64_t dma_size; /* how much of the DMA window its driver takes */

	/* devices_start() sets these. */
	void *bars[HOST_PCI_BARS]; /* zeroed shared memory, where doorbell stores land */
	struct device_counters *counters; /* for the device to increment */
	unsigned int cpus;
	unsigned int function;

	bool has_own_worker; /* no other device waits while its poll() does */
	unsigned int at_helpers; /* requests that other threads are carrying out */
	bool wants_reminder;
};

/* Fills in the identity in `config`. The class code includes subclass and interface. */
void device_set_identity(struct device *device, uint16_t vendor, uint16_t id, uint32_t class_code,
			 uint8_t revision);

/* For a device without control registers. */
uint32_t device_read_nothing(struct device *device, unsigned int bar, uint32_t offset,
			     unsigned int width);
void device_write_nothing(struct device *device, unsigned int bar, uint32_t offset,
			  unsigned int width, uint32_t value);

/* Where this range of bus addresses is mapped, or NULL unless it is wholly in the DMA window. */
void *device_dma(uint64_t iova, uint64_t size);

/*
 * Asks for huge pages behind this part of the DMA window, so that the host's drive gets a direct
 * transfer in one piece. Call it before any such transfer, which would pin the small pages.
 */
void device_dma_gather(const void *memory, size_t size);

/* Call after publishing work that this virtual CPU polls for. Includes the fence. */
void device_wake_cpu(unsigned int cpu);

/* For a device's own helper threads: call after publishing work for its poll(). */
void device_wake_self(struct device *device);

/* For open functions. */
void device_error_set(struct device_error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Ends the device process, and so the run, with this cause. */
void device_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

#endif
