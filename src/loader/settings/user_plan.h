/* SPDX-License-Identifier: GPL-2.0 */
/* The settings that --net user chooses by itself. */
#ifndef LOADER_SETTINGS_USER_PLAN_H
#define LOADER_SETTINGS_USER_PLAN_H

#include "loader/settings/options.h"

/*
 * Fills in options->user_network, and eth0's addresses, gateways and MTU. Ends the
 * run if those that were given do not fit.
 */
void user_plan(struct options *options);

#endif
