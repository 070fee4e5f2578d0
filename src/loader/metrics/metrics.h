/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of --metrics. They hold only what the host sees for itself. */
#ifndef LOADER_METRICS_METRICS_H
#define LOADER_METRICS_METRICS_H

#include "loader/settings/options.h"

/* These return the device. Only the software devices have counters. */
struct device *metrics_watch_disk(unsigned int number, struct device *device);
struct device *metrics_watch_card(struct device *device);

/* Once the enclave is built, and the console started. Ends the run on failure. */
void metrics_start(const struct options *options);

#endif
