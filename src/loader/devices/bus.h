/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state that the loader and the device process share about all devices. It is for process.c,
 * worker.c and io_calls.c; a device uses device.h.
 */
#ifndef LOADER_DEVICES_BUS_H
#define LOADER_DEVICES_BUS_H

#include <stdatomic.h>

#include "loader/devices/device.h"

enum bus_access_state {
	BUS_ACCESS_NONE,
	BUS_ACCESS_READ,
	BUS_ACCESS_WRITE,
};

/* One access to a control register. The device owns it while the state, a futex, is not NONE. */
struct bus_access {
	atomic_uint state;
	unsigned int bar, width;
	uint32_t offset, value;
};

struct bus_shared {
	struct {
		_Alignas(64) _Atomic uint64_t need_wakeup;
	} workers[HOST_PCI_MAX_FUNCTIONS];
	struct {
		_Alignas(64) struct bus_access access;
		_Alignas(64) struct device_counters counters;
	} functions[HOST_PCI_MAX_FUNCTIONS];
	struct device_error failure;
};

/* Fixed before the fork. */
extern struct bus {
	struct host_pci pci;
	struct device *devices[HOST_PCI_MAX_FUNCTIONS]; /* NULL for a real one */
	unsigned int worker_of[HOST_PCI_MAX_FUNCTIONS]; /* the software ones go round the workers */
	unsigned int device_count, software_count, worker_count, cpus, host_cores;
	int wake_fds[HOST_PCI_MAX_FUNCTIONS];
	struct bus_shared *shared;
} bus;

bool bus_create(struct device *const *devices, unsigned int count, unsigned int cpus,
		struct device_error *error);

/* Call it after publishing work for that function. Makes one system call at most for each sleep. */
void bus_wake(unsigned int function);

/* The device process's main function. */
void bus_serve(void) __attribute__((noreturn));

#endif
