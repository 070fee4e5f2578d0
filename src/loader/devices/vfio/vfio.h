/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Real PCI devices. A setuid helper lends them: it takes them from the host's drivers for as long
 * as the run lasts.
 */
#ifndef LOADER_DEVICES_VFIO_VFIO_H
#define LOADER_DEVICES_VFIO_VFIO_H

#include "loader/devices/devices.h"

/* What follows "pci:", or NULL if the name does not start so. */
const char *vfio_address(const char *name);

/*
 * Check that the name is a device of this kind, and leave it with the host: devices_start() takes
 * them all at once. The name is kept, not copied. They return NULL on failure.
 */
struct device *vfio_open_drive(const char *name, unsigned int cpus, struct device_error *error);
struct device *vfio_open_card(const char *name, struct device_error *error);

/* After devices_stop(): waits until the host has the devices again. Harmless at any time. */
void vfio_give_back(void);

#endif
