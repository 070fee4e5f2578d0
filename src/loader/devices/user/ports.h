/* SPDX-License-Identifier: GPL-2.0 */
/* The host's sockets for the published ports. Both functions run in the loader. */
#ifndef LOADER_DEVICES_USER_PORTS_H
#define LOADER_DEVICES_USER_PORTS_H

#include <slirp/libslirp.h>

#include "loader/devices/device.h"
#include "loader/devices/user/network.h"

bool ports_open(Slirp *slirp, const struct user_network *network, struct device_error *error);
void ports_hand_over(void);

#endif
