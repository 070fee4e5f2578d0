/* SPDX-License-Identifier: GPL-2.0 */
/* The enclave's key, and a TLS server that has it and admits only known keys. */
#ifndef ENCLAVE_INIT_OWNER_PROVISION_TLS_H
#define ENCLAVE_INIT_OWNER_PROVISION_TLS_H

#include <openssl/ssl.h>
#include <stdint.h>

#include "enclave/init/owner/provision/protocol.h"

struct wireguard_key {
	uint8_t private[PROVISION_KEY_SIZE], public[PROVISION_KEY_SIZE];
};

/* Makes a new key. `admitted` has `count` Ed25519 keys. Call it once. NULL if OpenSSL fails. */
SSL_CTX *tls_server_new(const uint8_t *admitted, unsigned int count, struct wireguard_key *key);

#endif
