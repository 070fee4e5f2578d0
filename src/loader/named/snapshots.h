/* SPDX-License-Identifier: GPL-2.0 */
/* The request "snapshot [DIR]". tools/rkt_io/runs/snapshots.py is the other side. */
#ifndef LOADER_NAMED_SNAPSHOTS_H
#define LOADER_NAMED_SNAPSHOTS_H

#include "loader/devices/devices.h"
#include "loader/settings/options.h"

/* For each disk that nvme_open() has opened. Returns `device`. */
struct device *snapshots_offer(unsigned int disk, struct device *device);

/* Before requests_start(). */
void snapshots_start(const struct options *options);

#endif
