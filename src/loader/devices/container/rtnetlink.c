// SPDX-License-Identifier: GPL-2.0
/* Exchanges each request on a socket of its own. */
#include "loader/devices/container/rtnetlink.h"

#include <errno.h>
#include <string.h>

static _Alignas(struct nlmsghdr) char request_room[1024], answer_room[32768];

struct nlmsghdr *rtnetlink_begin(int type, int flags, const void *body, size_t size)
{
	struct nlmsghdr *request =
		mnl_nlmsg_put_header(memset(request_room, 0, sizeof(request_room)));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	memcpy(mnl_nlmsg_put_extra_header(request, size), body, size);
	return request;
}

int rtnetlink_submit(struct nlmsghdr *request, mnl_cb_t take, void *context)
{
	struct mnl_socket *link = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	int result, error;

	if (!link)
		return -1;
	result = mnl_socket_sendto(link, request, request->nlmsg_len);
	while (result > 0 &&
	       (result = mnl_socket_recvfrom(link, answer_room, sizeof(answer_room))) > 0)
		result = mnl_cb_run(answer_room, result, 0, 0, take, context);
	error = errno;
	mnl_socket_close(link);
	errno = error;
	return result;
}

const struct nlattr *rtnetlink_find(const struct nlmsghdr *answer, size_t size, int type)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, answer, size) {
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	}
	return NULL;
}
