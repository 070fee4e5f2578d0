// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the program's traffic inside the WireGuard tunnel, with a filter in the card's driver and
 * routing rules that agree with it.
 */
#include "enclave/init/network/confinement.h"

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "enclave/init/end.h"
#include "enclave/init/files.h"
#include "enclave/control/card_filter.h"
#include "enclave/init/network/names.h"
#include "enclave/init/network/netlink.h"

#define TUNNEL_TABLE 200
#define RESERVED_PORTS "/proc/sys/net/ipv4/ip_local_reserved_ports"

/* The priorities of the rules. The main table leads to eth0. */
enum rule {
	RULE_ENCRYPTED = 100, /* WireGuard's own packets: main */
	RULE_FROM_TUNNEL, /* from one of wg0's addresses: the tunnel */
	RULE_TO_PEER, /* the tunnel, but not by a default route */
	RULE_ADMITTED_PORT, /* from a port of confinement_admit(): main */
	RULE_UNTUNNELLED_PORT, /* from a port that the user left outside the tunnel: main */
	RULE_REST, /* the tunnel */
	RULE_UNREACHABLE,
};

static struct card_filter *filter;

static void install_filter(void)
{
	struct ifreq card = { .ifr_name = CARD, .ifr_data = (char *)filter };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || ioctl(fd, CARD_SET_FILTER, &card))
		fail("cannot confine " CARD " to the tunnel: %m");
	close(fd);
}

/* The host may have chosen the card's addresses. */
static void check_apart(const struct address_list *card, const struct address_list *tunnel)
{
	for (unsigned int i = 0; i < card->count; i++) {
		const struct launch_address *address = &card->items[i];

		for (unsigned int j = 0; j < tunnel->count; j++) {
			if (address_equal(address, &tunnel->items[j]))
				fail("%s is the address of both " CARD
				     " and the tunnel; give them different ones",
				     address_text(address));
		}
	}
}

/*
 * An unbound UDP socket answers from whichever address the route gives it. With a default route
 * into the tunnel, nothing tells a tunnelled client from one outside, so both would be answered
 * outside.
 */
static void check_untunnelled_udp(const struct description *description)
{
	bool has_default_route = false;

	for_each_allowed(network, description)
		has_default_route |= !network->prefix;
	for (unsigned int i = 0; has_default_route && i < description->untunnelled.count; i++) {
		if (description->untunnelled.items[i].protocol == IPPROTO_UDP)
			fail("the untunnelled port %u/udp does not go with a default route in AllowedIPs, since answers to tunnelled requests could leave in the clear; name the peers' networks",
			     description->untunnelled.items[i].number);
	}
}

/* A default route says nothing about who is inside. */
static void add_inner(const struct address_list *networks)
{
	for (size_t i = 0; i < networks->count; i++) {
		if (networks->items[i].prefix)
			filter->inner[filter->inner_count++] = networks->items[i];
	}
}

void confinement_filter_card(const struct description *description)
{
	size_t most_inner = description->tunnel_addresses.count;

	for (size_t i = 0; i < description->peer_count; i++)
		most_inner += description->peers[i].allowed.count;
	check_apart(&description->addresses, &description->tunnel_addresses);
	check_untunnelled_udp(description);
	filter = calloc(1, sizeof(*filter) + most_inner * sizeof(*filter->inner));
	if (!filter)
		fail("cannot confine " CARD " to the tunnel: %m");
	for (size_t i = 0; i < description->addresses.count; i++)
		filter->own[i] = description->addresses.items[i];
	for (size_t i = 0; i < description->untunnelled.count; i++)
		filter->untunnelled[CARD_FILTER_OWN_PORTS + i] = description->untunnelled.items[i];
	filter->tunnel_port = description->tunnel.port;
	add_inner(&description->tunnel_addresses);
	for (size_t i = 0; i < description->peer_count; i++)
		add_inner(&description->peers[i].allowed);
	install_filter();
}

static void route_into_tunnel(struct launch_address network, int tunnel_index)
{
	struct netlink_request request =
		netlink_begin(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE, sizeof(request.route));

	for (unsigned int bit = network.prefix; bit < 8 * sizeof(network.bytes); bit++)
		network.bytes[bit / 8] &= ~(0x80 >> bit % 8);
	request.route.rtm_family = address_family(&network);
	request.route.rtm_dst_len = network.prefix;
	request.route.rtm_table = TUNNEL_TABLE;
	request.route.rtm_protocol = RTPROT_BOOT;
	request.route.rtm_scope = RT_SCOPE_LINK;
	request.route.rtm_type = RTN_UNICAST;
	netlink_add(&request, RTA_DST, network.bytes, address_size(&network));
	netlink_add_value(&request, RTA_OIF, int, tunnel_index);
	if (netlink_submit(&request))
		fail("cannot route %s/%u into the tunnel: %m", address_text(&network),
		     network.prefix);
}

static struct netlink_request begin_rule(int type, enum rule priority, int table)
{
	struct netlink_request request = netlink_begin(type, 0, sizeof(request.rule));

	request.rule.table = table;
	request.rule.action = table ? FR_ACT_TO_TBL : FR_ACT_UNREACHABLE;
	netlink_add_value(&request, FRA_PRIORITY, __u32, priority);
	return request;
}

static void submit_rule(struct netlink_request request, int family)
{
	request.rule.family = family;
	if (netlink_submit(&request))
		fail("cannot set the routing rules of the tunnel: %m");
}

static void submit_for_both(struct netlink_request request)
{
	submit_rule(request, AF_INET);
	submit_rule(request, AF_INET6);
}

static void change_port_rule(int type, enum rule priority, struct launch_port port)
{
	struct netlink_request request = begin_rule(type, priority, RT_TABLE_MAIN);
	struct fib_rule_port_range range = { port.number, port.number };

	netlink_add_value(&request, FRA_IP_PROTO, __u8, port.protocol);
	netlink_add(&request, FRA_SPORT_RANGE, &range, sizeof(range));
	submit_for_both(request);
}

/* A socket that got such a port by chance could send past a default route into the tunnel. */
static void reserve_ports(const struct description *description)
{
	char list[4096 + LAUNCH_MAX_UNTUNNELLED * sizeof("65535,")] = "", *end = list;
	FILE *file = fopen(RESERVED_PORTS, "re");

	for (unsigned int i = 0; i < description->untunnelled.count; i++)
		end += sprintf(end, "%u,", description->untunnelled.items[i].number);
	/* Those of --sysctl stay. */
	if (!file || fscanf(file, "%4095s", end) != 1)
		end[-1] = '\0';
	if (!file || fclose(file) || write_text(RESERVED_PORTS, list))
		fail("cannot reserve the untunnelled ports: %m");
}

void confinement_route(const struct description *description)
{
	struct netlink_request request;
	int index = if_nametoindex(TUNNEL);

	for_each_allowed(network, description)
		route_into_tunnel(*network, index);
	for (unsigned int i = 0; i < description->tunnel_addresses.count; i++) {
		const struct launch_address *address = &description->tunnel_addresses.items[i];

		request = begin_rule(RTM_NEWRULE, RULE_FROM_TUNNEL, TUNNEL_TABLE);
		request.rule.src_len = 8 * address_size(address);
		netlink_add(&request, FRA_SRC, address->bytes, address_size(address));
		submit_rule(request, address_family(address));
	}
	request = begin_rule(RTM_NEWRULE, RULE_ENCRYPTED, RT_TABLE_MAIN);
	netlink_add_value(&request, FRA_FWMARK, __u32, description->tunnel.mark);
	submit_for_both(request);
	request = begin_rule(RTM_NEWRULE, RULE_TO_PEER, TUNNEL_TABLE);
	netlink_add_value(&request, FRA_SUPPRESS_PREFIXLEN, __u32, 0);
	submit_for_both(request);
	for (unsigned int i = 0; i < description->untunnelled.count; i++)
		change_port_rule(RTM_NEWRULE, RULE_UNTUNNELLED_PORT,
				 description->untunnelled.items[i]);
	if (description->untunnelled.count)
		reserve_ports(description);
	submit_for_both(begin_rule(RTM_NEWRULE, RULE_REST, TUNNEL_TABLE));
	submit_for_both(begin_rule(RTM_NEWRULE, RULE_UNREACHABLE, RT_TABLE_UNSPEC));
}

void confinement_admit(struct launch_port port)
{
	if (!filter)
		return;
	change_port_rule(RTM_NEWRULE, RULE_ADMITTED_PORT, port);
	filter->untunnelled[port.protocol == IPPROTO_UDP] = port;
	install_filter();
}

void confinement_withdraw(struct launch_port port)
{
	if (!filter)
		return;
	filter->untunnelled[port.protocol == IPPROTO_UDP] = (struct launch_port){ 0 };
	install_filter();
	change_port_rule(RTM_DELRULE, RULE_ADMITTED_PORT, port);
}
