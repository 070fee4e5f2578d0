// SPDX-License-Identifier: GPL-2.0
/* Reads the network namespace's routes, and then the link, addresses and neighbours of one. */
#include "loader/devices/container/survey.h"

#include <net/if_arp.h>
#include <string.h>

#include "abi/address.h"
#include "host/buffer.h"
#include "host/report.h"
#include "loader/devices/container/rtnetlink.h"

#define FLAG "--net container: "

struct found_route {
	struct launch_route route;
	unsigned int interface;
};

static struct LIST_OF(struct found_route) all_routes;
static struct container_interface chosen;

/* Without the attribute, its bytes are zeroes. */
static struct launch_address address_of(int family, const struct nlattr *attribute, int prefix)
{
	struct launch_address address = { family == AF_INET ? 4 : 6, prefix, { 0 } };

	if (attribute && mnl_attr_get_payload_len(attribute) == address_size(&address))
		memcpy(address.bytes, mnl_attr_get_payload(attribute), address_size(&address));
	return address;
}

static bool is_ip(int family)
{
	return family == AF_INET || family == AF_INET6;
}

static int take_route(const struct nlmsghdr *answer, void *unused)
{
	static const struct launch_address link_local = { 6, 10, { 0xfe, 0x80 } };
	const struct rtmsg *body = mnl_nlmsg_get_payload(answer);
	const struct nlattr *gateway = rtnetlink_find(answer, sizeof(*body), RTA_GATEWAY);
	const struct nlattr *metric = rtnetlink_find(answer, sizeof(*body), RTA_PRIORITY);
	const struct nlattr *interface = rtnetlink_find(answer, sizeof(*body), RTA_OIF);
	struct found_route found = { 0 };

	(void)unused;
	if (!is_ip(body->rtm_family) || body->rtm_table != RT_TABLE_MAIN ||
	    body->rtm_type != RTN_UNICAST)
		return MNL_CB_OK;
	found.route.destination =
		address_of(body->rtm_family, rtnetlink_find(answer, sizeof(*body), RTA_DST),
			   body->rtm_dst_len);
	if (!interface || rtnetlink_find(answer, sizeof(*body), RTA_VIA))
		report_fail(
			FLAG
			"the route to %s/%u has several gateways, or one of another IP version; use --net user",
			address_text(&found.route.destination), body->rtm_dst_len);
	if (gateway)
		found.route.gateway = address_of(body->rtm_family, gateway, 0);
	found.route.metric = metric ? mnl_attr_get_u32(metric) : 0;
	found.interface = mnl_attr_get_u32(interface);
	if (!address_is_in(&found.route.destination, &link_local) &&
	    !address_is_loopback4(&found.route.destination))
		list_append(&all_routes, &found, sizeof(found));
	return MNL_CB_OK;
}

static const char *kind_of(const struct nlmsghdr *link)
{
	const struct nlattr *info = rtnetlink_find(link, sizeof(struct ifinfomsg), IFLA_LINKINFO);
	const struct nlattr *attribute;

	if (!info)
		return "";
	mnl_attr_for_each_nested(attribute, info) {
		if (mnl_attr_get_type(attribute) == IFLA_INFO_KIND)
			return mnl_attr_get_str(attribute);
	}
	return "";
}

static int take_link(const struct nlmsghdr *answer, void *unused)
{
	const struct ifinfomsg *body = mnl_nlmsg_get_payload(answer);
	const char *kind = kind_of(answer);

	(void)unused;
	if_indextoname(chosen.index, chosen.name);
	/* Any other may well be a machine's own, whose users would lose it. */
	if (strcmp(kind, "veth") && strcmp(kind, "macvlan") && strcmp(kind, "ipvlan"))
		report_fail(
			FLAG
			"%s is not a container's veth, macvlan or ipvlan, and taking it would cut this machine off; use --net user",
			chosen.name);
	if (body->ifi_flags & IFF_NOARP)
		report_fail(FLAG "%s does not use Ethernet addresses; use --net user", chosen.name);
	chosen.mtu = mnl_attr_get_u32(rtnetlink_find(answer, sizeof(*body), IFLA_MTU));
	memcpy(chosen.mac,
	       mnl_attr_get_payload(rtnetlink_find(answer, sizeof(*body), IFLA_ADDRESS)),
	       sizeof(chosen.mac));
	return MNL_CB_OK;
}

static int take_address(const struct nlmsghdr *answer, void *unused)
{
	const struct ifaddrmsg *body = mnl_nlmsg_get_payload(answer);
	/* The second is the peer's if the first is there. */
	const struct nlattr *own = rtnetlink_find(answer, sizeof(*body), IFA_LOCAL) ?:
					   rtnetlink_find(answer, sizeof(*body), IFA_ADDRESS);
	struct launch_address address = address_of(body->ifa_family, own, body->ifa_prefixlen);

	(void)unused;
	if (body->ifa_index == chosen.index && is_ip(body->ifa_family) &&
	    !(address.version == 6 && body->ifa_scope == RT_SCOPE_LINK))
		list_append(&chosen.addresses, &address, sizeof(address));
	return MNL_CB_OK;
}

static int take_neighbour(const struct nlmsghdr *answer, void *unused)
{
	const struct ndmsg *body = mnl_nlmsg_get_payload(answer);
	const struct nlattr *mac = rtnetlink_find(answer, sizeof(*body), NDA_LLADDR);
	struct launch_neighbour neighbour = {
		.address = address_of(body->ndm_family,
				      rtnetlink_find(answer, sizeof(*body), NDA_DST), 0),
	};

	(void)unused;
	if (body->ndm_ifindex == (int)chosen.index && is_ip(body->ndm_family) &&
	    body->ndm_state & NUD_PERMANENT && mac) {
		memcpy(neighbour.mac, mnl_attr_get_payload(mac), sizeof(neighbour.mac));
		list_append(&chosen.neighbours, &neighbour, sizeof(neighbour));
	}
	return MNL_CB_OK;
}

static void ask(int type, int flags, const void *body, size_t size, mnl_cb_t take)
{
	if (rtnetlink_submit(rtnetlink_begin(type, flags, body, size), take, NULL))
		report_fail(FLAG "cannot read how the network is set up: %m");
}

#define dump(type, body_type, take) \
	ask(type, NLM_F_DUMP, &(body_type){ 0 }, sizeof(body_type), take)

static unsigned int choose_interface(void)
{
	for (size_t i = 0; i < all_routes.count; i++) {
		if (!all_routes.items[i].route.destination.prefix)
			return all_routes.items[i].interface;
	}
	for (size_t i = 1; i < all_routes.count; i++) {
		if (all_routes.items[i].interface != all_routes.items->interface)
			report_fail(
				FLAG
				"there are several interfaces, and no default route to choose by");
	}
	if (!all_routes.count)
		report_fail(FLAG "this network namespace has no interface with an address");
	return all_routes.items->interface;
}

const struct container_interface *container_survey(void)
{
	dump(RTM_GETROUTE, struct rtmsg, take_route);
	chosen.index = choose_interface();
	for (size_t i = 0; i < all_routes.count; i++) {
		if (all_routes.items[i].interface == chosen.index)
			list_append(&chosen.routes, &all_routes.items[i].route,
				    sizeof(struct launch_route));
	}
	ask(RTM_GETLINK, 0, &(struct ifinfomsg){ .ifi_index = chosen.index },
	    sizeof(struct ifinfomsg), take_link);
	dump(RTM_GETADDR, struct ifaddrmsg, take_address);
	dump(RTM_GETNEIGH, struct ndmsg, take_neighbour);
	if (!chosen.addresses.count)
		report_fail(FLAG "%s has no address", chosen.name);
	if (chosen.addresses.count > LAUNCH_MAX_ADDRESSES ||
	    chosen.routes.count > LAUNCH_MAX_ROUTES || chosen.neighbours.count > LAUNCH_MAX_ROUTES)
		report_fail(FLAG
			    "%s has over %d addresses, or over %d routes or permanent neighbours",
			    chosen.name, LAUNCH_MAX_ADDRESSES, LAUNCH_MAX_ROUTES);
	return &chosen;
}
