/* SPDX-License-Identifier: GPL-2.0 */
/* eth0: a network card under DPDK. */
#ifndef LKL_DRIVERS_NET_H
#define LKL_DRIVERS_NET_H

#include <linux/netdevice.h>
#include <asm/poller.h>

#include "dpdk/port.h"

/* NAPI serialises the port's receive calls, the queue's lock its transmit calls, RTNL the rest. */
struct nic {
	struct lkl_poller poller;
	struct dpdk_port *port;
	struct net_device *netdev;
	struct netdev_queue *queue;
	const char *driver;
	bool up;

	struct napi_struct napi ____cacheline_aligned;
	struct page_frag pages; /* where large frames go */
};

int nic_receive(struct napi_struct *napi, int budget);

netdev_tx_t nic_transmit(struct sk_buff *skb, struct net_device *netdev);
netdev_features_t nic_check_features(struct sk_buff *skb, struct net_device *netdev,
				     netdev_features_t features);
/* Restarts the stopped queue if the card has made room, and says whether it did. */
bool nic_restart_queue(struct nic *nic);
/* Gives the card a while to send what it holds. May sleep. */
void nic_drain(struct nic *nic);

#endif
