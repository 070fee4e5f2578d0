/* SPDX-License-Identifier: GPL-2.0 */
/* Passes the host's DNS settings on to an enclave that is to have them. */
#ifndef LOADER_SETTINGS_RESOLVER_H
#define LOADER_SETTINGS_RESOLVER_H

#include "loader/settings/options.h"

/* Call it once eth0's addresses are known. */
void resolver_plan(struct options *options);

#endif
