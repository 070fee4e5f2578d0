/* SPDX-License-Identifier: GPL-2.0 */
/* Gets a production enclave's secrets from its owner, who signed it and checks its quote first. */
#ifndef ENCLAVE_INIT_OWNER_PROVISION_H
#define ENCLAVE_INIT_OWNER_PROVISION_H

#include "enclave/init/description.h"

/*
 * Waits for `rkt-io provision`. Then sets the date, and adds the keys and variables to the
 * description. It does not wait without an owner, or with a key service. A debug enclave takes what
 * `rkt-io run` has passed.
 */
void provision_await(struct description *description);

#endif
