/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The published ports. They are open from the start of the run, so a TCP port's first clients are
 * kept waiting until the program listens, where libslirp would accept and then drop them.
 */
#ifndef LOADER_DEVICES_USER_PORTS_H
#define LOADER_DEVICES_USER_PORTS_H

#include <slirp/libslirp.h>

#include "loader/devices/device.h"
#include "loader/devices/user/network.h"
#include "loader/devices/user/packet.h"

/* In the loader. */
bool ports_open(Slirp *slirp, const struct user_network *network, struct device_error *error);
void ports_hand_over(void);

/* Between sockets_collect() and sockets_dispatch(). Gives send() frames for the enclave. */
void ports_serve(void (*send)(uint8_t *frame, size_t size));

/* Sees every packet from the enclave. */
void ports_observe(const struct packet *packet);

#endif
