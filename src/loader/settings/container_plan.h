/* SPDX-License-Identifier: GPL-2.0 */
/* The settings that --net container takes from the network namespace. */
#ifndef LOADER_SETTINGS_CONTAINER_PLAN_H
#define LOADER_SETTINGS_CONTAINER_PLAN_H

#include "loader/settings/options.h"

/* Fills in options->container, and eth0's addresses, routes, neighbours and MTU. */
void container_plan(struct options *options);

#endif
