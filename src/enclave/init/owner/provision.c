// SPDX-License-Identifier: GPL-2.0
/* Takes one delivery: from `rkt-io provision`, or in a debug enclave from `rkt-io run`. */
#include "enclave/init/owner/provision.h"

#include "enclave/init/owner/delivery.h"
#include "enclave/init/owner/link.h"
#include "enclave/init/owner/secret_files.h"

_Static_assert(PROVISION_KEY_SIZE == LAUNCH_TUNNEL_KEY_SIZE, "the helper's key is the tunnel's");

/* `rkt-io run` stands in for a key service too, and sends these after the disks' keys. */
static void take_tls_files(struct records *rest)
{
	static const char *const names[] = { TLS_CERTIFICATE, TLS_AUTHORITY, TLS_KEY,
					     TLS_ATTESTED };

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		secret_files_add(names[i], delivery_take_frame(rest));
}

static void unpack(struct description *description, struct records rest)
{
	delivery_take_keys(description, &rest);
	if (description->tls_names.count)
		take_tls_files(&rest);
	delivery_take_secrets(description, &rest);
}

void provision_await(struct description *description)
{
	__u8 key[PROVISION_KEY_SIZE];
	struct records delivery;

	if (description->has_delivery)
		unpack(description,
		       (struct records){ description->delivery.bytes, description->delivery.size });
	if (!description->has_owner || description->uses_key_service)
		return;
	link_open(&(struct helper_orders){ .owner = description->owner });
	link_receive(key, sizeof(key));
	if (description->has_tunnel)
		memcpy(description->tunnel.private_key, key, sizeof(key));
	explicit_bzero(key, sizeof(key));
	delivery = link_receive_frame();
	link_owe_verdict(true);
	unpack(description, delivery);
}
