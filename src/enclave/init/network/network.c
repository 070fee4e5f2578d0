// SPDX-License-Identifier: GPL-2.0
/* Brings up the interfaces, and gives them addresses and routes through rtnetlink. */
#include "enclave/init/network/network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <stdint.h>
#include <string.h>

#include "enclave/init/end.h"
#include "enclave/init/files.h"
#include "enclave/init/network/confinement.h"
#include "enclave/init/network/names.h"
#include "enclave/init/network/netlink.h"
#include "enclave/init/network/wireguard.h"

/* Returns the interface's index. */
static int bring_up(const char *name, uint32_t mtu)
{
	struct netlink_request request = netlink_begin(RTM_NEWLINK, 0, sizeof(request.link));
	int index = if_nametoindex(name);

	if (!index)
		fail("the enclave's kernel found no %s; --verbose shows its log", name);
	request.link.ifi_index = index;
	request.link.ifi_flags = request.link.ifi_change = IFF_UP;
	if (mtu)
		netlink_add(&request, IFLA_MTU, &mtu, sizeof(mtu));
	if (!netlink_submit(&request))
		return index;
	if (mtu && errno == EINVAL)
		fail("--mtu %u: the network card does not take that size", mtu);
	fail("cannot bring up %s: %m", name);
}

static void add_address(int interface, const struct launch_address *address, bool with_route)
{
	struct netlink_request request =
		netlink_begin(RTM_NEWADDR, NLM_F_CREATE, sizeof(request.address));

	request.address.ifa_family = address_family(address);
	request.address.ifa_prefixlen = address->prefix;
	request.address.ifa_flags = address->version == 6 ? IFA_F_NODAD : 0;
	request.address.ifa_index = interface;
	netlink_add(&request, IFA_LOCAL, address->bytes, address_size(address));
	if (!with_route)
		netlink_add_value(&request, IFA_FLAGS, __u32,
				  request.address.ifa_flags | IFA_F_NOPREFIXROUTE);
	if (address->version == 4 && address->prefix < 31) {
		uint32_t broadcast;

		memcpy(&broadcast, address->bytes, sizeof(broadcast));
		broadcast |= htonl(UINT32_MAX >> address->prefix);
		netlink_add(&request, IFA_BROADCAST, &broadcast, sizeof(broadcast));
	}
	if (netlink_submit(&request))
		fail("--ip %s/%u: %m", address_text(address), address->prefix);
}

static int add_route(int interface, const struct launch_route *route, unsigned int flags)
{
	const struct launch_address *destination = &route->destination, *gateway = &route->gateway;
	struct netlink_request request =
		netlink_begin(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_APPEND, sizeof(request.route));

	request.route.rtm_family = address_family(destination);
	request.route.rtm_dst_len = destination->prefix;
	request.route.rtm_table = RT_TABLE_MAIN;
	request.route.rtm_protocol = RTPROT_BOOT;
	request.route.rtm_scope = gateway->version ? RT_SCOPE_UNIVERSE : RT_SCOPE_LINK;
	request.route.rtm_type = RTN_UNICAST;
	request.route.rtm_flags = gateway->version ? flags : 0;
	if (destination->prefix)
		netlink_add(&request, RTA_DST, destination->bytes, address_size(destination));
	if (gateway->version)
		netlink_add(&request, RTA_GATEWAY, gateway->bytes, address_size(gateway));
	netlink_add_value(&request, RTA_PRIORITY, __u32, route->metric);
	netlink_add_value(&request, RTA_OIF, int, interface);
	return netlink_submit(&request);
}

static void add_gateway(int interface, const struct launch_address *gateway)
{
	struct launch_route route = { .destination.version = gateway->version,
				      .gateway = *gateway };

	if (!add_route(interface, &route, 0))
		return;
	if (errno == ENETUNREACH || errno == EHOSTUNREACH)
		fail("--gateway %s: it is not on the network of any --ip", address_text(gateway));
	fail("--gateway %s: %m", address_text(gateway));
}

static void add_neighbour(int interface, const struct launch_neighbour *neighbour)
{
	const struct launch_address *address = &neighbour->address;
	struct netlink_request request = netlink_begin(RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_REPLACE,
						       sizeof(request.neighbour));

	request.neighbour.ndm_family = address_family(address);
	request.neighbour.ndm_ifindex = interface;
	request.neighbour.ndm_state = NUD_PERMANENT;
	netlink_add(&request, NDA_DST, address->bytes, address_size(address));
	netlink_add(&request, NDA_LLADDR, neighbour->mac, sizeof(neighbour->mac));
	if (netlink_submit(&request))
		fail("--net container: cannot add the neighbour %s: %m", address_text(address));
}

static void copy_container(int interface, const struct description *description)
{
	for (size_t i = 0; i < description->routes.count; i++) {
		const struct launch_route *route = &description->routes.items[i];

		/* So their order does not matter. */
		if (add_route(interface, route, RTNH_F_ONLINK) && errno != EEXIST)
			fail("--net container: cannot add the route to %s/%u: %m",
			     address_text(&route->destination), route->destination.prefix);
	}
	for (size_t i = 0; i < description->neighbours.count; i++)
		add_neighbour(interface, &description->neighbours.items[i]);
}

void network_prepare(const struct description *description)
{
	/* As in a container: the ports are the program's own, whatever its user. */
	write_text("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
	write_text("/proc/sys/net/ipv4/ping_group_range", "0 2147483647");
	/* Looking for duplicates would keep the link-local address unusable for over a second. */
	if (description->has_nic)
		write_text("/proc/sys/net/ipv6/conf/" CARD "/accept_dad", "0");
}

void network_start(struct description *description)
{
	int card;

	bring_up("lo", 0);
	if (!description->has_nic)
		return;
	if (description->has_tunnel) {
		wireguard_create(description);
		confinement_filter_card(description);
	}
	card = bring_up(CARD, description->nic.mtu);
	for (unsigned int i = 0; i < description->addresses.count; i++)
		add_address(card, &description->addresses.items[i], !description->routes.count);
	for (unsigned int i = 0; i < description->gateways.count; i++)
		add_gateway(card, &description->gateways.items[i]);
	copy_container(card, description);
	if (description->has_tunnel)
		confinement_route(description);
}
