// SPDX-License-Identifier: GPL-2.0
/* Reads the host's resolv.conf, and keeps those of its name servers that the enclave can reach. */
#include "loader/settings/resolver.h"

#include <string.h>

#include "host/name_servers.h"
#include "host/report.h"
#include "loader/devices/user/filter.h"

#define USUAL_NDOTS 1

static void add(struct address_list *servers, const struct launch_address *server)
{
	list_append(servers, server, sizeof(*server));
}

/*
 * That network's own name server stands for the host's first of each IP version, even on loopback,
 * and follows it when it changes. The others are reached like any other machine.
 */
static void add_for_user_network(struct address_list *servers, const struct __res_state *resolver,
				 const struct user_network *network)
{
	bool seen[2] = { false, false };

	for (int i = 0; i < resolver->nscount; i++) {
		struct launch_address server = address_from_socket(name_server_at(resolver, i));
		const struct user_addresses *own = user_addresses(network, server.version);

		if (!own->enclave.version)
			continue;
		if (!seen[server.version == 6])
			add(servers, &own->name_server);
		else if (filter_is_routable(&server))
			add(servers, &server);
		seen[server.version == 6] = true;
	}
	if (!servers->count)
		add(servers, &network->four.name_server);
}

static void add_for_card(struct address_list *servers, const struct __res_state *resolver)
{
	for (int i = 0; i < resolver->nscount; i++) {
		struct launch_address server = address_from_socket(name_server_at(resolver, i));

		if (filter_is_routable(&server))
			add(servers, &server);
	}
	if (!servers->count)
		report_warn(
			"warning: the enclave cannot reach the name servers on the host's loopback; name another with --dns");
}

/* A tunnel would put them out of reach, and an owner must have asked for them. */
static bool inherits(const struct options *options)
{
	if (options_are_owners(options))
		return options->takes_host_dns && options_have_card(options);
	return (options->net.is_user || options->net.is_container) && !options->wireguard;
}

void resolver_plan(struct options *options)
{
	struct address_list *servers = options_are_owners(options) ?
					       &options->supplied_name_servers :
					       &options->name_servers;
	static struct __res_state resolver;
	struct buffer domains = { 0 };

	if (servers->count || !inherits(options))
		return;
	if (res_ninit(&resolver))
		report_fail("cannot read the host's DNS settings; pass --dns");
	if (options->net.is_user)
		add_for_user_network(servers, &resolver, &options->user_network);
	else
		add_for_card(servers, &resolver);
	/* A file with Windows line ends leaves one in the last name. */
	for (char **domain = resolver.dnsrch; *domain; domain++)
		buffer_add_word(&domains,
				text_format("%.*s", (int)strcspn(*domain, "\r"), *domain));
	options->search_domains = domains.bytes;
	options->has_search_domains = domains.size;
	options->ndots = resolver.ndots;
	options->has_ndots = resolver.ndots != USUAL_NDOTS;
}
