/* SPDX-License-Identifier: GPL-2.0 */
/* The software network card, as the rest of the loader sees it. */
#ifndef LOADER_DEVICES_NET_H
#define LOADER_DEVICES_NET_H

#include "loader/devices/devices.h"

struct net_options {
	const char *tap; /* the name of an existing TAP interface */
	const uint8_t *mac; /* 6 bytes, or NULL for an address that stays the same for this TAP */
	unsigned int mtu; /* what init will set on eth0, or 0 if it sets none */
};

/* A virtio card on the TAP, for devices_start(). Returns NULL on failure. */
struct device *net_open(const struct net_options *options, struct device_error *error);

#endif
