/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What may pass eth0 while WireGuard is on, as both init and the card's driver see it. Only process
 * 1 can set the filter, and nothing can remove it.
 */
#ifndef ENCLAVE_CONTROL_CARD_FILTER_H
#define ENCLAVE_CONTROL_CARD_FILTER_H

#include <linux/sockios.h>

#include "abi/launch.h"

/* On eth0, with the filter as ifr_data. */
#define CARD_SET_FILTER SIOCDEVPRIVATE

/* The first two are for init's own use: one for TCP, and one for UDP. */
#define CARD_FILTER_OWN_PORTS 2
#define CARD_FILTER_PORTS (CARD_FILTER_OWN_PORTS + LAUNCH_MAX_UNTUNNELLED)

/* Unused addresses and ports are zero. */
struct card_filter {
	struct launch_address own[LAUNCH_MAX_ADDRESSES]; /* eth0's */
	struct launch_port untunnelled[CARD_FILTER_PORTS];
	__u16 tunnel_port;
	__u32 inner_count;
	struct launch_address inner[]; /* the networks that lie behind the tunnel */
};

#endif
