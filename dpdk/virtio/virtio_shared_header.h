/* SPDX-License-Identifier: GPL-2.0 */
/* Every access to the virtio header, which fills the end of a frame's headroom in host memory. */
#ifndef DPDK_VIRTIO_SHARED_HEADER_H
#define DPDK_VIRTIO_SHARED_HEADER_H

#include "sealed.h"

union shared_header {
	uint64_t units[2];
	struct {
		uint32_t padding;
		struct virtio_net_hdr_mrg_rxbuf header;
	};
};

_Static_assert(sizeof(union shared_header) == RTE_PKTMBUF_HEADROOM, "the header is the headroom");

static inline struct virtio_net_hdr_mrg_rxbuf shared_header_read(const struct rte_mbuf *mbuf)
{
	const uint64_t __host *units = unseal(mbuf->buf_addr);
	union shared_header untrusted = { { host_read64(&units[0]), host_read64(&units[1]) } };

	if (!untrusted.header.num_buffers || untrusted.header.num_buffers > VIRTIO_MAX_MERGED)
		card_misbehaved("spread a frame over an impossible number of buffers");
	return untrusted.header;
}

/*
 * Passes on what the card claims, but none of its offsets. Another machine may have written this
 * header, so one that makes no sense is ignored rather than fatal.
 */
static inline void shared_header_claims(struct rte_mbuf *mbuf,
					const struct virtio_net_hdr *untrusted)
{
	if (untrusted->gso_type != VIRTIO_NET_HDR_GSO_NONE) {
		if (untrusted->gso_type != VIRTIO_NET_HDR_GSO_TCPV4 &&
		    untrusted->gso_type != VIRTIO_NET_HDR_GSO_TCPV6)
			return;
		mbuf->ol_flags |= RTE_MBUF_F_RX_LRO;
		mbuf->tso_segsz = untrusted->gso_size;
	}
	if (untrusted->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM)
		mbuf->ol_flags |= RTE_MBUF_F_RX_L4_CKSUM_NONE;
	else if (untrusted->flags & VIRTIO_NET_HDR_F_DATA_VALID)
		mbuf->ol_flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
}

static inline void shared_header_write(struct rte_mbuf *mbuf, bool offload)
{
	uint64_t __host *units = unseal(mbuf->buf_addr);
	union shared_header ours = { { 0, 0 } };

	if (offload)
		virtqueue_xmit_offload(&ours.header.hdr, mbuf);
	host_write64(&units[0], ours.units[0]);
	host_write64(&units[1], ours.units[1]);
}

#endif
