/* SPDX-License-Identifier: GPL-2.0 */
/*
 * init's link to the helper that talks to the owner or the key service. provision/protocol.h says
 * what passes. These end the run on failure.
 */
#ifndef ENCLAVE_INIT_OWNER_LINK_H
#define ENCLAVE_INIT_OWNER_LINK_H

#include "enclave/init/description.h"
#include "enclave/init/owner/provision/protocol.h"

/* Starts the helper, and opens its port outside the tunnel. */
void link_open(const struct helper_orders *orders);

void link_send_frame(const void *bytes, size_t size);

/* The host may end the run while these wait. A frame is in new memory. */
void link_receive(void *bytes, size_t size);
struct records link_receive_frame(void);

/* Whether the other end is waiting to hear if the run can go on. */
void link_owe_verdict(bool is_owed);

/* If a verdict is owed, gives it and closes the link. `failure` is NULL if the program can start.
 */
void link_conclude(const char *failure);

#endif
