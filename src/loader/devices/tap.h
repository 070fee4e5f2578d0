/* SPDX-License-Identifier: GPL-2.0 */
/* A TAP interface as the network card's backend. */
#ifndef LOADER_DEVICES_TAP_H
#define LOADER_DEVICES_TAP_H

#include "loader/devices/net_backend.h"

/* One that exists. Returns NULL on failure. */
struct net_backend *tap_open(const char *name, struct device_error *error);

/* The same as a descriptor, with one packet for each read() and TCP's offloads on. Or -1. */
int tap_open_bare(const char *name, uint8_t default_mac[ETH_ALEN], struct device_error *error);

/* One that lasts while the descriptor is open. Returns that, or -1 and sets errno. */
int tap_create(const char *name);
/* For that descriptor. The card gets this Ethernet address. */
struct net_backend *tap_adopt(int fd, unsigned int mtu, const uint8_t mac[ETH_ALEN]);

#endif
