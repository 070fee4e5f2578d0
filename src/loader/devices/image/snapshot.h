/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies an image while the device process writes to it. The copy is the image at one instant, with
 * every write that had ended and no other: what a power cut could leave. Writes never wait for
 * take().
 */
#ifndef LOADER_DEVICES_IMAGE_SNAPSHOT_H
#define LOADER_DEVICES_IMAGE_SNAPSHOT_H

#include "loader/devices/devices.h"
#include "loader/devices/image/changes.h"

struct snapshot {
	/* Gets the parts, later ones over earlier ones, all over zeroes. No `bytes` are zeroes too.
	 */
	bool (*take)(struct snapshot *snapshot, struct image_range range, const void *bytes);

	/* The results. */
	uint64_t passes;
	uint64_t longest_hold_ns;
	struct device_error error;
};

#endif
