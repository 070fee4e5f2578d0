/* SPDX-License-Identifier: GPL-2.0 */
/* The software network card, as the rest of the loader sees it. */
#ifndef LOADER_DEVICES_NET_H
#define LOADER_DEVICES_NET_H

#include "loader/devices/devices.h"
#include "loader/devices/user/network.h"

struct net_options {
	const char *tap; /* the name of an existing TAP interface, or NULL */
	const struct user_network *user; /* in place of a TAP */
	const struct container_interface *container; /* in place of both, if it is not NULL */
	uint16_t kept_port; /* which the container's own kernel goes on serving, or 0 */
	const uint8_t *mac; /* 6 bytes, or NULL for an address that is the same in each run */
	unsigned int mtu; /* what init will set on eth0, or 0 if it sets none */
};

/* A virtio card, for devices_start(). Returns NULL on failure. */
struct device *net_open(const struct net_options *options, struct device_error *error);

#endif
