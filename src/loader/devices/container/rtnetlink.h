/* SPDX-License-Identifier: GPL-2.0 */
/* Requests to the host kernel's network stack, one at a time. */
#ifndef LOADER_DEVICES_CONTAINER_RTNETLINK_H
#define LOADER_DEVICES_CONTAINER_RTNETLINK_H

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

/* Starts the next request, whose fixed part is `body`. libmnl adds its attributes. */
struct nlmsghdr *rtnetlink_begin(int type, int flags, const void *body, size_t size);

/* Gives `take` each answer, if it is not NULL. Returns 0, or -1 and sets errno. */
int rtnetlink_submit(struct nlmsghdr *request, mnl_cb_t take, void *context);

/* Returns NULL unless the answer, whose fixed part has `size` bytes, has that attribute. */
const struct nlattr *rtnetlink_find(const struct nlmsghdr *answer, size_t size, int type);

#endif
