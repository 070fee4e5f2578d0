// SPDX-License-Identifier: GPL-2.0
/*
 * provision: gets the enclave's secrets from its owner or from a key service, as protocol.h
 * describes. On failure it prints the cause.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "enclave/init/owner/provision/frames.h"
#include "enclave/init/owner/provision/roles.h"

int main(void)
{
	struct helper_orders orders;
	struct wireguard_key key;
	SSL_CTX *tls;

	signal(SIGPIPE, SIG_IGN);
	hear_from_init(&orders, sizeof(orders));
	tls = tls_server_new(orders.owner.key, 1, &key);
	if (!tls)
		give_up("OpenSSL cannot make a key");
	if (orders.server_count)
		dial_service(&orders, tls, &key);
	else
		listen_for_owner(&orders, tls, &key);
	explicit_bzero(&key, sizeof(key));
	SSL_CTX_free(tls);
	return EXIT_SUCCESS;
}
