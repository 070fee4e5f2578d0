/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A container's own interface as the network card's backend. It needs CAP_NET_ADMIN and
 * /dev/net/tun. Both functions end the run on failure.
 */
#ifndef LOADER_DEVICES_CONTAINER_TAKEOVER_H
#define LOADER_DEVICES_CONTAINER_TAKEOVER_H

#include "loader/devices/container/survey.h"
#include "loader/devices/net_backend.h"

/* Keeps other runs from the interface, and gives it back from one that was killed. */
void takeover_prepare(const struct container_interface *interface);

/*
 * Leads its packets to a TAP until this process ends, and gives up the capability. TCP for
 * `kept_port` stays with this process's own sockets. Call it while there is only one thread.
 */
struct net_backend *takeover_start(const struct container_interface *interface, uint16_t kept_port);

#endif
