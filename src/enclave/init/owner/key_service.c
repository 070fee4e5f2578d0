// SPDX-License-Identifier: GPL-2.0
/* Gets a run's keys from the key service, and claims its instance there. */
#include "enclave/init/owner/key_service.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/random.h>

#include "enclave/init/disks/disks.h"
#include "enclave/init/end.h"
#include "enclave/init/owner/anchoring.h"
#include "enclave/init/owner/delivery.h"
#include "enclave/init/owner/link.h"
#include "enclave/init/owner/secret_files.h"

#define FIRST_DYNAMIC_PORT 49152

/* It goes back with the claim, which a new instance of the same name must not take. */
static __u8 instance_token[16];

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

/* The certificate that has it is used only if the service confirms the instance. */
static void send_tls_name(const char *name, const char *instance)
{
	const char *place = strstr(name, INSTANCE_PLACEHOLDER);
	char *whole;

	if (asprintf(&whole, "%.*s%s%s", (int)(place ? (size_t)(place - name) : strlen(name)), name,
		     place ? instance : "", place ? place + strlen(INSTANCE_PLACEHOLDER) : "") < 0)
		fail("cannot ask the key service: %m");
	for (char *c = whole; *c; c++)
		*c = tolower((unsigned char)*c);
	link_send_frame(whole, strlen(whole));
	free(whole);
}

static void send_request(const struct description *description)
{
	__u64 sizes[LAUNCH_MAX_DISKS];

	for (unsigned int i = 0; i < description->disk_count; i++)
		sizes[i] = disks_drive_size(i);
	link_send_frame(description->instance, strlen(description->instance));
	link_send_frame(sizes, description->disk_count * sizeof(*sizes));
	for (char **name = description->tls_names.items; name && *name; name++)
		send_tls_name(*name, description->instance);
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
	send_request(description);

	keys = await_answer();
	link_owe_verdict(true);
	delivery_take_keys(description, &keys);
	for (unsigned int i = 0; i < description->disk_count; i++) {
		if (!strcmp(description->disks[i].pin.integrity, LAUNCH_FRESH_INTEGRITY))
			disks_format_if_blank(i, delivery_take_frame(&keys));
	}
	delivery_take(&keys, instance_token, sizeof(instance_token));
}

static void send_claim(const struct description *description)
{
	struct {
		__u8 token[sizeof(instance_token)];
		struct disk_claim disks[LAUNCH_MAX_DISKS];
	} all;
	struct disk_claim *claim = all.disks;
	struct fresh_status status;

	memcpy(all.token, instance_token, sizeof(all.token));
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
	link_send_frame(&all, (char *)claim - (char *)&all);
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
	delivery_take_variable(description, INSTANCE_VARIABLE, &grant);
	if (description->tls_names.count) {
		secret_files_add(TLS_CERTIFICATE, delivery_take_frame(&grant));
		secret_files_add(TLS_AUTHORITY, delivery_take_frame(&grant));
	}
	delivery_take_secrets(description, &grant);
}
