/* SPDX-License-Identifier: GPL-2.0 */
/* The ethdev operations that polling from a kernel needs and that the virtio driver lacks. */
#ifndef DPDK_VIRTIO_POLLING_H
#define DPDK_VIRTIO_POLLING_H

/* Another CPU may be receiving meanwhile, so the count is not judged here. */
static int virtio_rx_descriptor_status(void *queue, uint16_t offset)
{
	struct virtqueue *vq = virtnet_rxq_to_vq((struct virtnet_rx *)queue);

	return shared_ring_untrusted_used_count(vq) > offset ? RTE_ETH_RX_DESC_DONE :
							       RTE_ETH_RX_DESC_AVAIL;
}

/*
 * A sender may be waiting for room while the ring is more than half full. Only then are completions
 * worth waking a CPU for.
 */
static int virtio_tx_done_cleanup(void *queue, uint32_t limit)
{
	struct virtqueue *vq = virtnet_txq_to_vq((struct virtnet_tx *)queue);
	bool quiet = vq->vq_split.ring.avail->flags & VRING_AVAIL_F_NO_INTERRUPT;
	uint16_t count = virtqueue_nused(vq);

	if (limit && count > limit)
		count = limit;
	virtio_xmit_cleanup(vq, count);

	if (vq->vq_free_cnt < vq->vq_nentries / 2) {
		if (quiet)
			virtqueue_enable_intr(vq);
	} else if (!quiet) {
		virtqueue_disable_intr(vq);
	}
	return count;
}

#endif
