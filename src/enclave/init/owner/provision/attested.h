/* SPDX-License-Identifier: GPL-2.0 */
/* The program's key for TLS, and a certificate for it that carries a quote. */
#ifndef ENCLAVE_INIT_OWNER_PROVISION_ATTESTED_H
#define ENCLAVE_INIT_OWNER_PROVISION_ATTESTED_H

#include "enclave/init/owner/provision/frames.h"

struct attested {
	struct frame *key; /* as PEM */
	struct frame *pem, *der; /* the certificate */
};

/* Reads a frame from init for each name. Gives up on failure. */
void attested_make(struct attested *attested, unsigned int name_count);

#endif
