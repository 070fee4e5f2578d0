/* SPDX-License-Identifier: GPL-2.0 */
/* A run with --name, as the rest of the loader sees it. Without that option these do nothing. */
#ifndef LOADER_NAMED_NAMED_H
#define LOADER_NAMED_NAMED_H

#include "abi/door.h"
#include "loader/settings/options.h"

/* Takes the name, before anything else is locked. Clients wait from here on. */
void named_claim(const struct options *options);

/* Once the enclave is built: serves the clients. Returns host_boot.door. */
const struct host_door *named_start(void);

#endif
