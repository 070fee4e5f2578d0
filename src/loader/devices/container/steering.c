// SPDX-License-Identifier: GPL-2.0
/*
 * The interface keeps its addresses and routes, and only its incoming packets are led away. Both
 * kernels hear ARP and neighbour discovery, and both answer with the same Ethernet address.
 */
#include "loader/devices/container/steering.h"

#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <string.h>

#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/tc_act/tc_mirred.h>

#include "loader/devices/container/rtnetlink.h"

#define INGRESS_HANDLE TC_H_MAKE(TC_H_INGRESS, 0)
/* It suits both an ingress and a clsact queueing discipline. */
#define INGRESS_PARENT TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_INGRESS)
#define MOST_KEYS 4

/* A priority holds filters of one protocol. These numbers tell ours from any others. */
enum priority {
	PRIORITY_ARP = 29291,
	PRIORITY_IPV4,
	PRIORITY_IPV6,
	PRIORITY_REST,
};

enum fate {
	FATE_KEEP,
	FATE_SHARE = TCA_EGRESS_MIRROR,
	FATE_LEAD_AWAY = TCA_EGRESS_REDIR,
};

struct filter {
	enum priority priority;
	uint16_t protocol;
	enum fate fate;
	/* 32 bits at an offset from the IP header. One without a mask matches all. */
	struct {
		int offset;
		uint32_t mask, value;
	} keys[MOST_KEYS];
};

static struct nlmsghdr *begin(int type, int flags, struct tcmsg body)
{
	return rtnetlink_begin(type, flags, &body, sizeof(body));
}

static bool change_ingress(int type, int flags, unsigned int interface)
{
	struct nlmsghdr *request = begin(type, flags,
					 (struct tcmsg){ .tcm_ifindex = interface,
							 .tcm_handle = INGRESS_HANDLE,
							 .tcm_parent = TC_H_INGRESS });

	mnl_attr_put_strz(request, TCA_KIND, "ingress");
	return !rtnetlink_submit(request, NULL, NULL);
}

static struct tcmsg filters_of(unsigned int interface, enum priority priority, uint16_t protocol)
{
	return (struct tcmsg){ .tcm_ifindex = interface,
			       .tcm_parent = INGRESS_PARENT,
			       .tcm_info = TC_H_MAKE((uint32_t)priority << 16, htons(protocol)) };
}

static void put_selector(struct nlmsghdr *request, const struct filter *filter)
{
	struct tc_u32_sel start = { .flags = TC_U32_TERMINAL };
	char bytes[sizeof(start) + MOST_KEYS * sizeof(struct tc_u32_key)];

	do {
		struct tc_u32_key key = {
			.off = filter->keys[start.nkeys].offset,
			.mask = htonl(filter->keys[start.nkeys].mask),
			.val = htonl(filter->keys[start.nkeys].value),
		};

		memcpy(bytes + sizeof(start) + start.nkeys++ * sizeof(key), &key, sizeof(key));
	} while (start.nkeys < MOST_KEYS && filter->keys[start.nkeys].mask);
	memcpy(bytes, &start, sizeof(start));
	mnl_attr_put(request, TCA_U32_SEL, sizeof(start) + start.nkeys * sizeof(struct tc_u32_key),
		     bytes);
}

static void put_action(struct nlmsghdr *request, enum fate fate, unsigned int target)
{
	struct tc_mirred mirred = {
		.action = fate == FATE_SHARE ? TC_ACT_OK : TC_ACT_STOLEN,
		.eaction = fate,
		.ifindex = target,
	};
	struct nlattr *actions = mnl_attr_nest_start(request, TCA_U32_ACT);
	struct nlattr *first = mnl_attr_nest_start(request, 1), *options;

	mnl_attr_put_strz(request, TCA_ACT_KIND, "mirred");
	options = mnl_attr_nest_start(request, TCA_ACT_OPTIONS);
	mnl_attr_put(request, TCA_MIRRED_PARMS, sizeof(mirred), &mirred);
	mnl_attr_nest_end(request, options);
	mnl_attr_nest_end(request, first);
	mnl_attr_nest_end(request, actions);
}

static bool add_filter(unsigned int interface, const struct filter *filter, unsigned int target)
{
	struct nlmsghdr *request = begin(RTM_NEWTFILTER, NLM_F_CREATE | NLM_F_EXCL,
					 filters_of(interface, filter->priority, filter->protocol));
	struct nlattr *options;

	mnl_attr_put_strz(request, TCA_KIND, "u32");
	options = mnl_attr_nest_start(request, TCA_OPTIONS);
	put_selector(request, filter);
	if (filter->fate != FATE_KEEP)
		put_action(request, filter->fate, target);
	mnl_attr_nest_end(request, options);
	return !rtnetlink_submit(request, NULL, NULL);
}

/* For the host's kernel to answer on a port, it must find its neighbours too. */
static bool keep_port(unsigned int interface, unsigned int tap, uint16_t port)
{
	const struct filter filters[] = {
		{ PRIORITY_ARP, ETH_P_ARP, FATE_SHARE, { { 0 } } },
		/* TCP, in a first fragment, and without options before its header. */
		{ PRIORITY_IPV4,
		  ETH_P_IP,
		  FATE_KEEP,
		  { { 8, 0xff0000, IPPROTO_TCP << 16 },
		    { 20, 0xffff, port },
		    { 4, 0x1fff, 0 },
		    { 0, 0x0f000000, 0x05000000 } } },
		{ PRIORITY_IPV6,
		  ETH_P_IPV6,
		  FATE_KEEP,
		  { { 4, 0xff00, IPPROTO_TCP << 8 }, { 40, 0xffff, port } } },
		{ PRIORITY_IPV6,
		  ETH_P_IPV6,
		  FATE_SHARE,
		  { { 4, 0xff00, IPPROTO_ICMPV6 << 8 },
		    { 40, 0xff000000, (uint32_t)ND_NEIGHBOR_ADVERT << 24 } } },
	};

	for (size_t i = 0; i < sizeof(filters) / sizeof(*filters); i++) {
		if (!add_filter(interface, &filters[i], tap))
			return false;
	}
	return true;
}

bool steering_join(unsigned int interface, unsigned int tap, uint16_t kept_port)
{
	static const struct filter rest = { PRIORITY_REST, ETH_P_ALL, FATE_LEAD_AWAY, { { 0 } } };
	const int anew = NLM_F_CREATE | NLM_F_EXCL;

	return change_ingress(RTM_NEWQDISC, anew, tap) && add_filter(tap, &rest, interface) &&
	       (change_ingress(RTM_NEWQDISC, anew, interface) || errno == EEXIST) &&
	       (!kept_port || keep_port(interface, tap, kept_port)) &&
	       add_filter(interface, &rest, tap);
}

static int note_filter(const struct nlmsghdr *answer, void *has_any)
{
	(void)answer;
	*(bool *)has_any = true;
	return MNL_CB_OK;
}

void steering_undo(unsigned int interface)
{
	bool had_ours = false, has_others = false;

	for (enum priority priority = PRIORITY_REST; priority >= PRIORITY_ARP; priority--)
		had_ours |= !rtnetlink_submit(
			begin(RTM_DELTFILTER, 0, filters_of(interface, priority, 0)), NULL, NULL);
	/* The kind in the request spares a clsact, which is never ours. */
	if (had_ours &&
	    !rtnetlink_submit(begin(RTM_GETTFILTER, NLM_F_DUMP, filters_of(interface, 0, 0)),
			      note_filter, &has_others) &&
	    !has_others)
		change_ingress(RTM_DELQDISC, 0, interface);
}
