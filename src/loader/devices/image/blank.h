/* SPDX-License-Identifier: GPL-2.0 */
/* The file for --disk's create=SIZE. */
#ifndef LOADER_DEVICES_IMAGE_BLANK_H
#define LOADER_DEVICES_IMAGE_BLANK_H

#include "loader/devices/devices.h"

/* Makes a file of holes, durably. One that has any bytes, or is a device, stays as it is. */
bool blank_create(const char *path, uint64_t size, struct device_error *error);

#endif
