/* SPDX-License-Identifier: GPL-2.0 */
/* The interfaces lo and eth0. */
#ifndef ENCLAVE_INIT_NETWORK_H
#define ENCLAVE_INIT_NETWORK_H

#include "enclave/init/description.h"

/* Sets the defaults that --sysctl may then override. */
void network_prepare(const struct description *description);

/* Every address can be used when this returns. */
void network_start(const struct description *description);

/* Valid until the next call. */
const char *address_text(const struct launch_address *address);

#endif
