// SPDX-License-Identifier: GPL-2.0
/* Brings up the interfaces, and gives them addresses and routes through rtnetlink. */
#include "enclave/init/network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/rtnetlink.h>

#include "enclave/init/end.h"
#include "enclave/init/files.h"

#define CARD "eth0"

struct request {
	struct nlmsghdr header;
	union {
		struct ifinfomsg link;
		struct ifaddrmsg address;
		struct rtmsg route;
	};
	char room_for_attributes[128];
};

static int netlink;

static int family(const struct launch_address *address)
{
	return address->version == 4 ? AF_INET : AF_INET6;
}

static size_t address_size(const struct launch_address *address)
{
	return address->version == 4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

const char *address_text(const struct launch_address *address)
{
	static char text[INET6_ADDRSTRLEN];

	return inet_ntop(family(address), address->bytes, text, sizeof(text));
}

static struct request new_request(int type, int flags, size_t body_size)
{
	struct request request;

	memset(&request, 0, sizeof(request));
	request.header.nlmsg_len = NLMSG_SPACE(body_size);
	request.header.nlmsg_type = type;
	request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return request;
}

static void add_attribute(struct request *request, int type, const void *value, size_t size)
{
	struct rtattr header = { .rta_len = RTA_LENGTH(size), .rta_type = type };
	char *end = (char *)request + request->header.nlmsg_len;

	memcpy(end, &header, sizeof(header));
	memcpy(end + sizeof(header), value, size);
	request->header.nlmsg_len += RTA_SPACE(size);
}

/* Returns 0, or -1 and sets errno. */
static int submit(const struct request *request)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} answer;

	if (send(netlink, request, request->header.nlmsg_len, 0) < 0 ||
	    recv(netlink, &answer, sizeof(answer), 0) < 0)
		return -1;
	errno = -answer.body.error;
	return errno ? -1 : 0;
}

/* Returns the interface's index. */
static int bring_up(const char *name, uint32_t mtu)
{
	struct request request = new_request(RTM_NEWLINK, 0, sizeof(request.link));

	request.link.ifi_index = if_nametoindex(name);
	if (!request.link.ifi_index)
		fail("the enclave's kernel found no %s; --verbose shows its log", name);
	request.link.ifi_flags = request.link.ifi_change = IFF_UP;
	if (mtu)
		add_attribute(&request, IFLA_MTU, &mtu, sizeof(mtu));
	if (!submit(&request))
		return request.link.ifi_index;
	if (mtu && errno == EINVAL)
		fail("--mtu %u: the network card does not take that size", mtu);
	fail("cannot bring up %s: %m", name);
}

static void add_address(int interface, const struct launch_address *address)
{
	struct request request = new_request(RTM_NEWADDR, NLM_F_CREATE, sizeof(request.address));

	request.address.ifa_family = family(address);
	request.address.ifa_prefixlen = address->prefix;
	request.address.ifa_flags = address->version == 6 ? IFA_F_NODAD : 0;
	request.address.ifa_index = interface;
	add_attribute(&request, IFA_LOCAL, address->bytes, address_size(address));
	if (address->version == 4 && address->prefix < 31) {
		uint32_t broadcast;

		memcpy(&broadcast, address->bytes, sizeof(broadcast));
		broadcast |= htonl(UINT32_MAX >> address->prefix);
		add_attribute(&request, IFA_BROADCAST, &broadcast, sizeof(broadcast));
	}
	if (submit(&request))
		fail("--ip %s/%u: %m", address_text(address), address->prefix);
}

static void add_gateway(int interface, const struct launch_address *gateway)
{
	struct request request =
		new_request(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_APPEND, sizeof(request.route));

	request.route.rtm_family = family(gateway);
	request.route.rtm_table = RT_TABLE_MAIN;
	request.route.rtm_protocol = RTPROT_BOOT;
	request.route.rtm_type = RTN_UNICAST;
	add_attribute(&request, RTA_GATEWAY, gateway->bytes, address_size(gateway));
	add_attribute(&request, RTA_OIF, &interface, sizeof(interface));
	if (!submit(&request))
		return;
	if (errno == ENETUNREACH || errno == EHOSTUNREACH)
		fail("--gateway %s: it is not on the network of any --ip", address_text(gateway));
	fail("--gateway %s: %m", address_text(gateway));
}

void network_prepare(const struct description *description)
{
	/* Looking for duplicates would keep the link-local address unusable for over a second. */
	if (description->has_nic)
		write_text("/proc/sys/net/ipv6/conf/" CARD "/accept_dad", "0");
}

void network_start(const struct description *description)
{
	netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	if (netlink < 0)
		fail("cannot set up the network: %m");
	bring_up("lo", 0);
	if (description->has_nic) {
		int card = bring_up(CARD, description->nic.mtu);

		for (unsigned int i = 0; i < description->addresses.count; i++)
			add_address(card, &description->addresses.items[i]);
		for (unsigned int i = 0; i < description->gateways.count; i++)
			add_gateway(card, &description->gateways.items[i]);
	}
	close(netlink);
}
