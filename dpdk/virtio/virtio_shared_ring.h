/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every access to a virtqueue in host memory. The driver works on a private descriptor table and
 * available ring, which are copied out in 8-byte units. It has no pointer to the used ring.
 */
#ifndef DPDK_VIRTIO_SHARED_RING_H
#define DPDK_VIRTIO_SHARED_RING_H

#include "sealed.h"

static inline void shared_ring_init(struct virtqueue *vq, uint8_t *sealed_memory)
{
	vring_init_split(&vq->vq_split.shared, sealed_memory, VIRTIO_VRING_ALIGN,
			 VIRTIO_QUEUE_SIZE);
	vq->vq_split.ring = (struct vring){
		.num = VIRTIO_QUEUE_SIZE,
		.desc = vq->vq_split.desc,
		.avail = (struct vring_avail *)vq->vq_split.avail,
		.used = seal(NULL),
	};
}

static inline void shared_ring_publish_unit(struct virtqueue *vq, unsigned int unit)
{
	uint64_t __host *avail = unseal(vq->vq_split.shared.avail);

	host_write64(&avail[unit], vq->vq_split.avail[unit]);
}

/* The flags and the index, and with them the two slots that share their unit. */
static inline void shared_ring_publish_head(struct virtqueue *vq)
{
	shared_ring_publish_unit(vq, 0);
}

/* A slot of the available ring, and the descriptors that it leads to. */
static inline void shared_ring_publish_chain(struct virtqueue *vq, uint16_t slot)
{
	uint16_t id = vq->vq_split.ring.avail->ring[slot];
	const struct vring_desc *desc;

	do {
		uint64_t __host *units = unseal(&vq->vq_split.shared.desc[id]);

		desc = &vq->vq_split.desc[id];
		host_write64(&units[0], desc->addr);
		host_write64(&units[1],
			     desc->len | (uint64_t)desc->flags << 32 | (uint64_t)desc->next << 48);
		id = desc->next;
	} while (desc->flags & VRING_DESC_F_NEXT);
	shared_ring_publish_unit(vq, offsetof(struct vring_avail, ring[slot]) / sizeof(uint64_t));
}

static inline bool shared_ring_wants_notify(const struct virtqueue *vq)
{
	return !(host_read16(unseal(&vq->vq_split.shared.used->flags)) & VRING_USED_F_NO_NOTIFY);
}

static inline uint16_t shared_ring_untrusted_used_count(const struct virtqueue *vq)
{
	return host_read16(unseal(&vq->vq_split.shared.used->idx)) -
	       __atomic_load_n(&vq->vq_used_cons_idx, __ATOMIC_RELAXED);
}

static inline uint16_t shared_ring_used_count(const struct virtqueue *vq)
{
	uint16_t untrusted_count = shared_ring_untrusted_used_count(vq);

	if (untrusted_count > (uint16_t)(vq->vq_avail_idx - vq->vq_used_cons_idx))
		card_misbehaved("completed more buffers than it was given");
	return untrusted_count;
}

/* The caller must free the chain before it reads another slot: that is what catches a repeat. */
static inline struct vring_used_elem shared_ring_read_used(const struct virtqueue *vq,
							   uint16_t slot)
{
	const struct vring_used_elem *sealed = &vq->vq_split.shared.used->ring[slot];
	uint32_t untrusted_id = host_read32(unseal(&sealed->id));
	uint32_t untrusted_len, id;

	if (untrusted_id >= VIRTIO_QUEUE_SIZE)
		card_misbehaved("completed a buffer that does not exist");
	/* Masked too, so that it is in bounds even while the branch above is mispredicted. */
	__asm__("" : "+r"(untrusted_id));
	id = untrusted_id % VIRTIO_QUEUE_SIZE;
	if (!vq->vq_descx[id].cookie)
		card_misbehaved("completed a buffer that it did not hold");
	/* Cards differ in what they report for a buffer that they only read. */
	if (!(vq->vq_split.desc[id].flags & VRING_DESC_F_WRITE))
		return (struct vring_used_elem){ .id = id };

	untrusted_len = host_read32(unseal(&sealed->len));
	if (untrusted_len > vq->vq_split.desc[id].len)
		card_misbehaved("filled a buffer beyond its end");
	return (struct vring_used_elem){ .id = id, .len = untrusted_len };
}

#endif
