/* SPDX-License-Identifier: GPL-2.0 */
/* The --stats file. Both functions do nothing without that option. */
#ifndef LOADER_STATS_H
#define LOADER_STATS_H

#include "loader/settings/options.h"

/* Finds a bad path early. Call it once the inputs are read. A failed run leaves the file as it was.
 */
void stats_open(const struct options *options);

void stats_write(const struct options *options, const struct launch_result *result,
		 const struct launch_memory_result *memory);

#endif
