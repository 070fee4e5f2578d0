/* SPDX-License-Identifier: GPL-2.0 */
/* What em_rxtx.c makes of the descriptors that the card writes back. */
#ifndef DPDK_INTEL_EM_QUEUES_H
#define DPDK_INTEL_EM_QUEUES_H

_Static_assert(sizeof(struct e1000_rx_desc) == 16 && sizeof(struct e1000_data_desc) == 16,
	       "a descriptor is two units");

static inline struct e1000_rx_desc em_read_status(const struct em_rx_queue *rxq, uint16_t index)
{
	union {
		uint64_t units[2];
		struct e1000_rx_desc fields;
	} untrusted = { { 0, shared_ring_status(rxq->mz, index) } };

	return untrusted.fields;
}

static inline struct e1000_rx_desc em_read_received(const struct em_rx_queue *rxq, uint16_t index,
						    const struct rte_mbuf *frame)
{
	struct e1000_rx_desc untrusted = em_read_status(rxq, index);

	if (untrusted.status & E1000_RXD_STAT_DD)
		shared_ring_check_buffer(frame, untrusted.length);
	return untrusted;
}

static inline uint64_t em_checksum_claim(const struct e1000_rx_desc *untrusted)
{
	bool verified = untrusted->status & (E1000_RXD_STAT_TCPCS | E1000_RXD_STAT_UDPCS) &&
			!(untrusted->status & E1000_RXD_STAT_IXSM);

	return verified && !untrusted->errors ? RTE_MBUF_F_RX_L4_CKSUM_GOOD : 0;
}

/* Another CPU may be receiving meanwhile, so nothing is judged here. */
int em_shared_rx_status(void *queue, uint16_t offset)
{
	struct em_rx_queue *rxq = queue;
	uint16_t index =
		(__atomic_load_n(&rxq->rx_tail, __ATOMIC_RELAXED) + offset) % INTEL_RX_RING_SIZE;

	return em_read_status(rxq, index).status & E1000_RXD_STAT_DD ? RTE_ETH_RX_DESC_DONE :
								       RTE_ETH_RX_DESC_AVAIL;
}

DEFINE_TX_DONE_CLEANUP(em_shared_tx_done_cleanup, struct em_tx_queue, em_xmit_cleanup)

#endif
