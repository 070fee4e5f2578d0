/* SPDX-License-Identifier: GPL-2.0 */
/* What the helper asks of the enclave's kernel. These give up on failure. */
#ifndef ENCLAVE_INIT_OWNER_PROVISION_PLATFORM_H
#define ENCLAVE_INIT_OWNER_PROVISION_PLATFORM_H

#include <stdint.h>

#include "enclave/init/owner/provision/protocol.h"

#define HALF_REPORT_DATA 32

/* The two halves make its REPORTDATA. */
void obtain_quote(struct control_quote *quote, const void *first, const void *second);

void tell_host(enum notice notice);

/* From now on, the host does not hear why the run fails. */
void guard_secrets(void);

/* A TCP socket for both versions of IP. */
int bound_socket(unsigned int port);

#endif
