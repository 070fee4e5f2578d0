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

static void add_address(int interface, const struct launch_address *address)
{
	struct netlink_request request =
		netlink_begin(RTM_NEWADDR, NLM_F_CREATE, sizeof(request.address));

	request.address.ifa_family = address_family(address);
	request.address.ifa_prefixlen = address->prefix;
	request.address.ifa_flags = address->version == 6 ? IFA_F_NODAD : 0;
	request.address.ifa_index = interface;
	netlink_add(&request, IFA_LOCAL, address->bytes, address_size(address));
	if (address->version == 4 && address->prefix < 31) {
		uint32_t broadcast;

		memcpy(&broadcast, address->bytes, sizeof(broadcast));
		broadcast |= htonl(UINT32_MAX >> address->prefix);
		netlink_add(&request, IFA_BROADCAST, &broadcast, sizeof(broadcast));
	}
	if (netlink_submit(&request))
		fail("--ip %s/%u: %m", address_text(address), address->prefix);
}

static void add_gateway(int interface, const struct launch_address *gateway)
{
	struct netlink_request request =
		netlink_begin(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_APPEND, sizeof(request.route));

	request.route.rtm_family = address_family(gateway);
	request.route.rtm_table = RT_TABLE_MAIN;
	request.route.rtm_protocol = RTPROT_BOOT;
	request.route.rtm_type = RTN_UNICAST;
	netlink_add(&request, RTA_GATEWAY, gateway->bytes, address_size(gateway));
	netlink_add(&request, RTA_OIF, &interface, sizeof(interface));
	if (!netlink_submit(&request))
		return;
	if (errno == ENETUNREACH || errno == EHOSTUNREACH)
		fail("--gateway %s: it is not on the network of any --ip", address_text(gateway));
	fail("--gateway %s: %m", address_text(gateway));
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
		add_address(card, &description->addresses.items[i]);
	for (unsigned int i = 0; i < description->gateways.count; i++)
		add_gateway(card, &description->gateways.items[i]);
	if (description->has_tunnel)
		confinement_route(description);
}
