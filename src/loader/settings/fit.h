/* SPDX-License-Identifier: GPL-2.0 */
/* Fits a run to the share of the machine that the loader may use. */
#ifndef LOADER_SETTINGS_FIT_H
#define LOADER_SETTINGS_FIT_H

#include "loader/settings/options.h"

/* Chooses the CPUs and the memory that were not given. Call it once the devices are known. */
void fit_defaults(struct options *options);

/* Ends the run if the owner's memory is more than the cgroup allows. */
void fit_check_owners(const struct options *options);

#endif
