/* SPDX-License-Identifier: GPL-2.0 */
/* What i40e_rxtx.c makes of the descriptors that the card writes back. */
#ifndef DPDK_INTEL_I40E_QUEUES_H
#define DPDK_INTEL_I40E_QUEUES_H

_Static_assert(sizeof(union i40e_rx_desc) == 16 && sizeof(struct i40e_tx_desc) == 16,
	       "a descriptor is two units");

#define I40E_RX_STATUS(name) (1ULL << I40E_RX_DESC_STATUS_##name##_SHIFT)

static inline uint64_t i40e_read_received(const struct i40e_rx_queue *rxq, uint16_t index,
					  const struct rte_mbuf *frame)
{
	uint64_t untrusted = shared_ring_status(rxq->mz, index);

	if (untrusted & I40E_RX_STATUS(DD))
		shared_ring_check_buffer(frame, (untrusted & I40E_RXD_QW1_LENGTH_PBUF_MASK) >>
							I40E_RXD_QW1_LENGTH_PBUF_SHIFT);
	return untrusted;
}

/* The card reports no error for a fragment, nor for a tunnel's outer checksum. */
static inline uint64_t i40e_checksum_claim(uint64_t untrusted, const uint32_t types[256])
{
	uint32_t type = types[(uint8_t)(untrusted >> I40E_RXD_QW1_PTYPE_SHIFT)] &
			(RTE_PTYPE_L4_MASK | RTE_PTYPE_TUNNEL_MASK);

	if (!(untrusted & I40E_RX_STATUS(L3L4P)) ||
	    untrusted & (I40E_RX_STATUS(IPV6EXADD) | I40E_RXD_QW1_ERROR_MASK))
		return 0;
	return type == RTE_PTYPE_L4_TCP || type == RTE_PTYPE_L4_UDP ? RTE_MBUF_F_RX_L4_CKSUM_GOOD :
								      0;
}

/* Another CPU may be receiving meanwhile, so nothing is judged here. */
int i40e_shared_rx_status(void *queue, uint16_t offset)
{
	struct i40e_rx_queue *rxq = queue;
	uint16_t index =
		(__atomic_load_n(&rxq->rx_tail, __ATOMIC_RELAXED) + offset) % INTEL_RX_RING_SIZE;

	return shared_ring_status(rxq->mz, index) & I40E_RX_STATUS(DD) ? RTE_ETH_RX_DESC_DONE :
									 RTE_ETH_RX_DESC_AVAIL;
}

DEFINE_TX_DONE_CLEANUP(i40e_shared_tx_done_cleanup, struct i40e_tx_queue, i40e_xmit_cleanup)

#endif
