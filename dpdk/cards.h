/* SPDX-License-Identifier: GPL-2.0 */
/* What sets the cards of one driver apart, beyond what ethdev can tell. */
#ifndef DPDK_CARDS_H
#define DPDK_CARDS_H

#include <stdbool.h>
#include <stdint.h>

#include "dpdk/port.h"

#define BURST 32
#define MAX_TX_BUFFERS 256

struct card_buffers {
	uint16_t ring_size, count;
	uint16_t room; /* for a frame's bytes, in each */
	uint16_t padding; /* in front of each one's headroom */
};

struct card_kind {
	const char *driver;
	uint32_t min_bar_size; /* of BAR 0 */
	unsigned int max_queues;
	struct card_buffers rx, tx;
	struct dpdk_tx_limits tx_limits;
	bool intel;
	/* The MTU cannot change while the card runs, so it is started with the largest. */
	bool fixed_mtu;
};

/* Every driver that is linked has one. */
const struct card_kind *card_kind(const char *driver);
/* For dpdk_port_info. */
uint32_t card_spare_size(const struct card_kind *kind, unsigned int queues, bool real);

#endif
