/* SPDX-License-Identifier: GPL-2.0 */
/* The helper's two ways to get the secrets. Each returns once it has passed on the last verdict. */
#ifndef ENCLAVE_INIT_OWNER_PROVISION_ROLES_H
#define ENCLAVE_INIT_OWNER_PROVISION_ROLES_H

#include "enclave/init/owner/provision/tls.h"

/* listen.c */
void listen_for_owner(const struct helper_orders *orders, SSL_CTX *tls, struct wireguard_key *key);

/* dial.c */
void dial_service(const struct helper_orders *orders, SSL_CTX *tls,
		  const struct wireguard_key *key);

#endif
