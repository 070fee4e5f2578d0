/* SPDX-License-Identifier: GPL-2.0 */
/* Builds and sends requests to the kernel's network stack, over netlink. */
#ifndef ENCLAVE_INIT_NETWORK_NETLINK_H
#define ENCLAVE_INIT_NETWORK_NETLINK_H

#include <netinet/in.h>
#include <stddef.h>

#include <linux/fib_rules.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>

#include "abi/address.h"

/* No request has a list in it, so each one fits. */
struct netlink_request {
	struct nlmsghdr header;
	union {
		struct ifinfomsg link;
		struct ifaddrmsg address;
		struct rtmsg route;
		struct ndmsg neighbour;
		struct fib_rule_hdr rule;
		struct genlmsghdr generic;
	};
	char room_for_attributes[256];
	unsigned int attributes; /* the offset of the first */
};

struct netlink_request netlink_begin(int type, int flags, size_t body_size);
void netlink_add(struct netlink_request *request, int type, const void *value, size_t size);

#define netlink_add_value(request, type, value_type, value) \
	netlink_add(request, type, &(value_type){ value }, sizeof(value_type))

/* All that is added from here on goes inside this attribute. */
void netlink_enter(struct netlink_request *request, int type);

/* These return 0, or -1 and set errno. They wipe the request, which may hold a key. */

/* To rtnetlink. */
int netlink_submit(struct netlink_request *request);
/* To generic netlink. With a `size`, it copies out that attribute of the first answer. */
int netlink_ask(struct netlink_request *request, int type, void *value, size_t size);

#endif
