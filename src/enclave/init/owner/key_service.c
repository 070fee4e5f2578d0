// SPDX-License-Identifier: GPL-2.0
/* Gets a run's keys from the key service, and claims its instance there. */
#include "enclave/init/owner/key_service.h"

#include <sys/random.h>

#include "enclave/init/disks/disks.h"
#include "enclave/init/end.h"
#include "enclave/init/owner/anchoring.h"
#include "enclave/init/owner/delivery.h"
#include "enclave/init/owner/link.h"
#include "enclave/init/owner/secret_files.h"

#define FIRST_DYNAMIC_PORT 49152

static bool is_in_use(const struct description *description)
{
	return description->has_owner && description->uses_key_service;
}

/* The tunnel's filter must know it. A fixed one would meet what is left of the last run's. */
static __u32 draw_port(void)
{
	__u16 port;

	if (getrandom(&port, sizeof(port), 0) != sizeof(port))
		fail("cannot draw a port for the key service: %m");
	return port | FIRST_DYNAMIC_PORT;
}

static struct records await_answer(void)
{
	__u32 reason;

	link_receive(&reason, sizeof(reason));
	if (reason) {
		end_give_reason(reason);
		fail("the key service refused the start");
	}
	return link_receive_frame();
}

void key_service_ask(struct description *description)
{
	struct helper_orders orders = {
		.owner = description->owner,
		.server_count = description->key_servers.count,
		.tls_name_count = description->tls_names.count,
	};
	struct records keys;

	if (!is_in_use(description))
		return;
	if (!orders.server_count || !description->instance)
		fail("this enclave needs --key-service and --instance");
	orders.owner.port = draw_port();
	memcpy(orders.servers, description->key_servers.items,
	       orders.server_count * sizeof(*orders.servers));
	link_open(&orders);
	link_send_frame(description->instance, strlen(description->instance));
	for (char **name = description->tls_names.items; name && *name; name++)
		link_send_frame(*name, strlen(*name));

	keys = await_answer();
	link_owe_verdict(true);
	delivery_take_keys(description, &keys);
}

static void send_claim(const struct description *description)
{
	struct disk_claim claims[LAUNCH_MAX_DISKS], *claim = claims;
	struct fresh_status status;

	for (unsigned int i = 0; i < description->disk_count; i++) {
		if (!disks_fresh_status(i, &status))
			continue;
		*claim = (struct disk_claim){ .number = i, .found_commit = status.found_commit };
		memcpy(claim->found_run, status.found_run, sizeof(claim->found_run));
		memcpy(claim->run, status.run, sizeof(claim->run));
		claim++;
	}
	link_owe_verdict(false);
	link_send_frame(NULL, 0);
	link_send_frame(claims, (claim - claims) * sizeof(*claim));
}

void key_service_claim(struct description *description)
{
	struct anchor_session session;
	struct records grant;
	__u32 server;

	if (!is_in_use(description))
		return;
	send_claim(description);
	grant = await_answer();
	link_receive(&server, sizeof(server));
	if (description->tls_names.count) {
		secret_files_add(TLS_KEY, link_receive_frame());
		secret_files_add(TLS_ATTESTED, link_receive_frame());
	}
	link_owe_verdict(true);

	delivery_take(&grant, &session, sizeof(session));
	anchoring_start(description, &session, server);
	explicit_bzero(&session, sizeof(session));
	delivery_take(&grant, description->tunnel.private_key, LAUNCH_TUNNEL_KEY_SIZE);
	if (description->tls_names.count) {
		secret_files_add(TLS_CERTIFICATE, delivery_take_frame(&grant));
		secret_files_add(TLS_AUTHORITY, delivery_take_frame(&grant));
	}
	delivery_take_secrets(description, &grant);
}
