/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The software devices, as the rest of the loader sees them. They run in a process of their own,
 * which is forked before the enclave exists and so can never reach it. In order:
 *
 *	nvme_open() for each disk, root first, and the network card's own open function
 *	devices_start()
 *	devices_watch(), then the enclave runs, with devices_host_call() for HOST_PCI_*
 *	devices_stop()
 *
 * device.h has the shape that a device must take.
 */
#ifndef LOADER_DEVICES_DEVICES_H
#define LOADER_DEVICES_DEVICES_H

#include <stdbool.h>
#include <stdint.h>

#include "abi/pci.h"

struct device;
struct snapshot;

/* One line for the user, without the program's name or a newline. */
struct device_error {
	char text[4352];
};

struct nvme_options {
	const char *path; /* a file or a block device; kept, not copied */
	bool read_only;
	bool host_cache;
	bool allows_snapshots;
	unsigned int cpus;
};

/*
 * Opens and locks the image, and writes nothing to it. Waits up to 2 s for another run to let go.
 * Returns NULL on failure.
 */
struct device *nvme_open(const struct nvme_options *options, struct device_error *error);
uint64_t nvme_size(struct device *device);
/* With allows_snapshots, for a thread of the loader. See image/snapshot.h. */
bool nvme_snapshot(struct device *device, struct snapshot *snapshot);

/*
 * Makes the devices PCI functions 0 to count - 1, and forks their process. Call it from the main
 * thread while that is the only one, once the memory that loader/wake.h needs is mapped. The
 * process ignores signals from the terminal, and dies with the loader.
 *
 * Returns the value for host_boot.pci, or NULL on failure.
 */
const struct host_pci *devices_start(struct device *const *devices, unsigned int count,
				     unsigned int cpus, struct device_error *error);

/*
 * Starts a thread, with all signals blocked, that calls died() if the device process ends before
 * devices_stop(). That function must end the run.
 */
bool devices_watch(void (*died)(const char *cause), struct device_error *error);

/* HOST_PCI_READ, HOST_PCI_WRITE and HOST_PCI_NOTIFY, from any thread. */
long devices_host_call(unsigned long call, unsigned long function, unsigned long reg,
		       unsigned long width, unsigned long value);

/* Ends the device process and waits for it, which unlocks the images. Harmless at any time. */
void devices_stop(void);
/* False from before that kills it. */
bool devices_are_running(void);

/* Read and write commands of a disk, or packets that the enclave received and sent. */
struct device_counters {
	uint64_t in, out;
};

/* Valid from devices_start() on, also after devices_stop(). */
struct device_counters device_counters(const struct device *device);

#endif
