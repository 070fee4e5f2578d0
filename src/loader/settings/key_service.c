// SPDX-License-Identifier: GPL-2.0
/* Looks the key service up on the host, since the enclave trusts it by its key and not its name. */
#include "loader/settings/key_service.h"

#include <netdb.h>

#include "abi/address.h"
#include "host/report.h"
#include "host/values.h"
#include "loader/devices/user/filter.h"

static const struct launch_address loopback4 = { 4, 32, { 127, 0, 0, 1 } };
static const struct launch_address loopback6 = { 6, 128, { [15] = 1 } };

/* The user network's gateway stands for the host's loopback. */
static bool make_reachable(const struct options *options, struct launch_address *address)
{
	bool has_version = false;

	for (size_t i = 0; i < options->addresses.count; i++)
		has_version |= options->addresses.items[i].version == address->version;
	if (!has_version)
		return false;
	if (!options->net.is_user ||
	    !(address_equal(address, &loopback4) || address_equal(address, &loopback6)))
		return filter_is_routable(address);
	*address = user_addresses(&options->user_network, address->version)->gateway;
	return true;
}

static void add_servers(struct options *options, const char *text)
{
	struct addrinfo wanted = { .ai_socktype = SOCK_DGRAM }, *all;
	struct launch_endpoint server;
	const char *host = split_endpoint(text_format("%s", text), &server.port);
	int error = getaddrinfo(host, NULL, &wanted, &all);
	bool is_reachable = false;

	if (error)
		report_fail("--key-service %s: cannot find %s: %s", text, host,
			    gai_strerror(error));
	for (const struct addrinfo *found = all; found; found = found->ai_next) {
		server.address = address_from_socket(found->ai_addr);
		if (!make_reachable(options, &server.address))
			continue;
		is_reachable = true;
		if (options->key_servers.count < KEY_SERVICE_MAX_SERVERS)
			list_append(&options->key_servers, &server, sizeof(server));
	}
	freeaddrinfo(all);
	if (!is_reachable)
		report_fail(
			"--key-service %s: the enclave cannot reach that; %s", text,
			options->net.is_user ?
				"of the host's loopback, only 127.0.0.1 and ::1 will do" :
				"it needs an --ip of that version, and only --net user leads to the host's loopback");
}

void key_service_plan(struct options *options)
{
	const struct text_list *given = &options->key_services;
	bool asks = options->bundle && options->uses_key_service;

	if (!asks && (given->count || options->instance))
		report_fail("%s is only for a bundle that was signed with `key-service = true`",
			    given->count ? "--key-service" : "--instance");
	if (asks && (!given->count || !options->instance))
		report_fail("%s gets its keys from a key service; add %s", options->signed_path,
			    given->count      ? "--instance NAME" :
			    options->instance ? "--key-service HOST:PORT" :
						"--key-service HOST:PORT and --instance NAME");
	if (asks && !options_have_card(options))
		report_fail("--key-service needs a network; add --net");
	for (size_t i = 0; i < given->count; i++)
		add_servers(options, given->items[i]);
	options->user_network.key_servers = options->key_servers.items;
	options->user_network.key_server_count = options->key_servers.count;
}
