/* SPDX-License-Identifier: GPL-2.0 */
/* The two steps of a start with a key service. Without one, they do nothing. */
#ifndef ENCLAVE_INIT_OWNER_KEY_SERVICE_H
#define ENCLAVE_INIT_OWNER_KEY_SERVICE_H

#include "enclave/init/description.h"

/* Waits for the service and a free lease. Then sets the date, and adds the disks' keys. */
void key_service_ask(struct description *description);

/*
 * Has the service check the disks, which must be unlocked and not yet written. Then adds the
 * secrets and the tunnel's key to the description, and starts to anchor.
 */
void key_service_claim(struct description *description);

#endif
