// SPDX-License-Identifier: GPL-2.0
/*
 * Copies frames out to the card. Exactly a frame's own bytes leave the enclave, and its skb is
 * freed at once, so no socket ever waits for the card to report a completion.
 */
#include <linux/delay.h>
#include <linux/tcp.h>
#include <linux/udp.h>

#include "net.h"

/* A packet socket can ask for any offload at any offset. Linux does those that DPDK cannot name. */
netdev_features_t nic_check_features(struct sk_buff *skb, struct net_device *netdev,
				     netdev_features_t features)
{
	int link_size = skb_network_offset(skb);
	int ip_size = skb_checksum_start_offset(skb) - link_size;
	bool tcp = skb->csum_offset == offsetof(struct tcphdr, check);
	bool udp = skb->csum_offset == offsetof(struct udphdr, check);

	if (skb->ip_summed != CHECKSUM_PARTIAL || link_size < 0 ||
	    link_size > DPDK_TX_MAX_LINK_HEADER || ip_size < 0 || ip_size > DPDK_TX_MAX_IP_HEADER ||
	    !(tcp || udp))
		return features & ~(NETIF_F_CSUM_MASK | NETIF_F_GSO_MASK);
	if (skb_is_gso(skb) &&
	    (!tcp || link_size + ip_size + sizeof(struct tcphdr) > skb_headlen(skb)))
		return features & ~NETIF_F_GSO_MASK;
	return features;
}

static struct dpdk_tx_frame describe(const struct sk_buff *skb)
{
	struct dpdk_tx_frame frame = { .offload = DPDK_TX_PLAIN };

	if (skb->ip_summed != CHECKSUM_PARTIAL)
		return frame;
	frame.ipv6 = skb->protocol == htons(ETH_P_IPV6);
	frame.link_header_size = skb_network_offset(skb);
	frame.ip_header_size = skb_checksum_start_offset(skb) - frame.link_header_size;
	if (skb_is_gso(skb)) {
		frame.offload = DPDK_TX_TCP_SEGMENTS;
		frame.tcp_header_size = __tcp_hdrlen((struct tcphdr *)skb_checksum_start(skb));
		frame.segment_size = skb_shinfo(skb)->gso_size;
	} else if (skb->csum_offset == offsetof(struct tcphdr, check)) {
		frame.offload = DPDK_TX_TCP_CHECKSUM;
	} else {
		frame.offload = DPDK_TX_UDP_CHECKSUM;
	}
	return frame;
}

static void copy_out(struct dpdk_port *port, const struct sk_buff *skb)
{
	const struct skb_shared_info *shared = skb_shinfo(skb);
	struct dpdk_tx_frame frame = describe(skb);

	dpdk_tx_begin(port, &frame);
	dpdk_tx_write(port, skb->data, skb_headlen(skb));
	for (unsigned int i = 0; i < shared->nr_frags; i++)
		dpdk_tx_write(port, skb_frag_address(&shared->frags[i]),
			      skb_frag_size(&shared->frags[i]));
}

netdev_tx_t nic_transmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct nic *nic = netdev_priv(netdev);

	if (likely(skb->len && skb->len <= DPDK_MAX_FRAME)) {
		skb_tx_timestamp(skb);
		copy_out(nic->port, skb);
		dev_sw_netstats_tx_add(netdev, 1, skb->len);
	} else {
		DEV_STATS_INC(netdev, tx_dropped);
	}

	if (!netdev_xmit_more() || !dpdk_tx_has_room(nic->port)) {
		dpdk_tx_flush(nic->port);
		if (!dpdk_tx_has_room(nic->port))
			netif_tx_stop_queue(nic->queue);
	}
	dev_consume_skb_any(skb);
	return NETDEV_TX_OK;
}

bool nic_restart_queue(struct nic *nic)
{
	bool has_room;

	/* Whoever has the lock is awake, and will poll again. */
	if (!__netif_tx_trylock(nic->queue))
		return false;
	dpdk_tx_reclaim(nic->port);
	has_room = dpdk_tx_has_room(nic->port);
	if (has_room)
		netif_tx_wake_queue(nic->queue);
	__netif_tx_unlock(nic->queue);
	return has_room;
}

void nic_drain(struct nic *nic)
{
	unsigned long deadline = jiffies + HZ;

	do {
		bool empty;

		__netif_tx_lock_bh(nic->queue);
		dpdk_tx_reclaim(nic->port);
		empty = dpdk_tx_is_empty(nic->port);
		__netif_tx_unlock_bh(nic->queue);
		if (empty)
			return;
		usleep_range(100, 200);
	} while (time_before(jiffies, deadline));
}
