// SPDX-License-Identifier: GPL-2.0
/*
 * Copies frames out to the card. Only a frame's own bytes, and zeros, leave the enclave. Its skb is
 * freed at once, so no socket ever waits for the card to report a completion.
 */
#include <linux/if_vlan.h>
#include <linux/ip.h>
#include <linux/tcp.h>
#include <linux/udp.h>

#include "enclave/pci.h"
#include "net.h"

static bool card_can_parse(const struct sk_buff *skb, int link_size, int ip_size, int l4_size)
{
	return link_size == ETH_HLEN &&
	       (skb->protocol == htons(ETH_P_IP) || skb->protocol == htons(ETH_P_IPV6)) &&
	       ip_size >= sizeof(struct iphdr) && ip_size <= DPDK_TX_MAX_PARSED_IP_HEADER &&
	       !(ip_size % 4) && link_size + ip_size + l4_size <= skb->len;
}

static bool card_can_segment(const struct sk_buff *skb, const struct dpdk_port_info *info)
{
	u32 tcp_size = __tcp_hdrlen((struct tcphdr *)skb_checksum_start(skb));
	u32 header_size = skb_checksum_start_offset(skb) + tcp_size;
	u32 segment_size = skb_shinfo(skb)->gso_size;

	return tcp_size >= sizeof(struct tcphdr) && header_size < skb->len &&
	       segment_size >= info->tx_limits.min_segment_size &&
	       segment_size <= info->tx_limits.max_segment_size &&
	       header_size + segment_size <= ETH_HLEN + info->max_mtu;
}

/* A packet socket can ask for any offload at any offset. Linux does those that DPDK cannot name. */
netdev_features_t nic_check_features(struct sk_buff *skb, struct net_device *netdev,
				     netdev_features_t features)
{
	const struct nic *nic = netdev_priv(netdev);
	int link_size = skb_network_offset(skb);
	int ip_size = skb_checksum_start_offset(skb) - link_size;
	bool tcp = skb->csum_offset == offsetof(struct tcphdr, check);
	bool udp = skb->csum_offset == offsetof(struct udphdr, check);

	if (skb->ip_summed != CHECKSUM_PARTIAL || link_size < 0 ||
	    link_size > DPDK_TX_MAX_LINK_HEADER || ip_size < 0 || ip_size > DPDK_TX_MAX_IP_HEADER ||
	    !(tcp || udp))
		return features & ~(NETIF_F_CSUM_MASK | NETIF_F_GSO_MASK);
	if (nic->info.tx_limits.parses_headers &&
	    !card_can_parse(skb, link_size, ip_size,
			    tcp ? sizeof(struct tcphdr) : sizeof(struct udphdr)))
		return features & ~(NETIF_F_CSUM_MASK | NETIF_F_GSO_MASK);
	if (skb_is_gso(skb) &&
	    (!tcp || link_size + ip_size + sizeof(struct tcphdr) > skb_headlen(skb)))
		return features & ~NETIF_F_GSO_MASK;
	if (nic->info.tx_limits.parses_headers && skb_is_gso(skb) &&
	    !card_can_segment(skb, &nic->info))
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

/* Puts a frame in the form that dpdk_tx_limits describes. Returns false if it cannot be sent. */
static bool prepare_for_parsing(struct sk_buff *skb, struct dpdk_tx_frame *frame,
				const struct dpdk_port_info *info)
{
	struct tcphdr *tcp;

	if (frame->offload != DPDK_TX_TCP_SEGMENTS)
		return skb->len <= VLAN_ETH_HLEN + info->max_mtu;
	if (skb_cow_head(skb, 0))
		return false;
	tcp = (struct tcphdr *)skb_checksum_start(skb);
	csum_replace_by_diff(&tcp->check,
			     (__force __wsum)htonl(skb->len - skb_checksum_start_offset(skb)));
	frame->ip_checksum = !frame->ipv6;
	if (frame->ip_checksum)
		ip_hdr(skb)->check = 0;
	return true;
}

/* The card reads it in place, so it must not be written again until it is sent. */
static void lend_payload(struct dpdk_queue *queue, const skb_frag_t *fragment)
{
	lkl_payload_get(skb_frag_net_iov(fragment));
	dpdk_tx_lend(queue, dma_window_iova(payload_address(fragment)), skb_frag_size(fragment),
		     skb_frag_net_iov(fragment));
}

void dpdk_os_sent(void *token)
{
	lkl_payload_put(token);
}

static bool copy_out(struct dpdk_queue *queue, struct sk_buff *skb,
		     const struct dpdk_port_info *info)
{
	static const u8 padding[ETH_ZLEN];
	struct dpdk_tx_frame frame = describe(skb);
	const struct skb_shared_info *shared;

	if (unlikely(!skb->len || skb->len > DPDK_MAX_FRAME))
		return false;
	if (info->tx_limits.parses_headers && !prepare_for_parsing(skb, &frame, info))
		return false;

	skb_tx_timestamp(skb);
	shared = skb_shinfo(skb);
	dpdk_tx_begin(queue, &frame);
	dpdk_tx_write(queue, skb->data, skb_headlen(skb));
	if (!skb_frags_readable(skb)) {
		lend_payload(queue, shared->frags);
		return true;
	}
	for (unsigned int i = 0; i < shared->nr_frags; i++)
		dpdk_tx_write(queue, skb_frag_address(&shared->frags[i]),
			      skb_frag_size(&shared->frags[i]));
	if (unlikely(skb->len < info->tx_limits.min_frame_size))
		dpdk_tx_write(queue, padding, info->tx_limits.min_frame_size - skb->len);
	return true;
}

netdev_tx_t nic_transmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct nic *nic = netdev_priv(netdev);
	struct nic_queue *queue = &nic->queues[skb_get_queue_mapping(skb)];

	if (likely(nic_filter_passes(skb, true) && copy_out(queue->dpdk, skb, &nic->info)))
		dev_sw_netstats_tx_add(netdev, 1, skb->len);
	else
		DEV_STATS_INC(netdev, tx_dropped);

	if (!netdev_xmit_more() || !dpdk_tx_has_room(queue->dpdk)) {
		dpdk_tx_flush(queue->dpdk);
		if (!dpdk_tx_has_room(queue->dpdk))
			netif_tx_stop_queue(queue->card.tx);
	}
	dev_consume_skb_any(skb);
	return NETDEV_TX_OK;
}
