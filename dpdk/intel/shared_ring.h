/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every access to an Intel card's rings in host memory. The driver works on a private ring, whose
 * descriptors are copied out whole. A descriptor is two 8-byte units, and all that we need of what
 * the card writes back is in the second. Indices are always the driver's own.
 */
#ifndef DPDK_INTEL_SHARED_RING_H
#define DPDK_INTEL_SHARED_RING_H

#include <rte_mbuf.h>
#include <rte_memzone.h>

#include "geometry.h"
#include "sealed.h"

static inline uint64_t __host *shared_ring_descriptor(const struct rte_memzone *ring,
						      uint16_t index)
{
	return (uint64_t __host *)unseal(ring->addr) + 2 * index;
}

static inline uint64_t shared_ring_status(const struct rte_memzone *ring, uint16_t index)
{
	return host_read64(shared_ring_descriptor(ring, index) + 1);
}

static inline void shared_ring_publish(const struct rte_memzone *ring,
				       const volatile void *private_ring, uint16_t index)
{
	const volatile uint64_t *from = (const volatile uint64_t *)private_ring + 2 * index;
	uint64_t __host *to = shared_ring_descriptor(ring, index);

	host_write64(&to[0], from[0]);
	host_write64(&to[1], from[1]);
}

/* For a transmit ring. */
static inline void shared_ring_publish_range(const struct rte_memzone *ring,
					     const volatile void *private_ring, uint16_t first,
					     uint16_t end)
{
	for (; first != end; first = (first + 1) % INTEL_TX_RING_SIZE)
		shared_ring_publish(ring, private_ring, first);
}

/* `frame` is what has arrived of the frame before this buffer, or NULL. */
static inline void shared_ring_check_buffer(const struct rte_mbuf *frame, uint32_t untrusted_size)
{
	if (untrusted_size > INTEL_RX_ROOM)
		card_misbehaved("filled a buffer beyond its end");
	if (frame && frame->nb_segs >= INTEL_MAX_CHAIN)
		card_misbehaved("spread a frame over an impossible number of buffers");
}

/*
 * Defines the operation that frees sent buffers, which upstream keeps until their descriptors come
 * round again. Both drivers name their queues' fields alike. `advance` moves last_desc_cleaned over
 * one frame, since each asks for its status, and fails if the card has not sent that.
 */
#define DEFINE_TX_DONE_CLEANUP(name, type, advance)                                             \
	int name(void *queue, uint32_t limit)                                                   \
	{                                                                                       \
		type *txq = queue;                                                              \
		uint32_t count = 0;                                                             \
                                                                                                \
		while (txq->nb_tx_free < INTEL_TX_RING_SIZE - 1 && (!limit || count < limit)) { \
			uint16_t index = txq->last_desc_cleaned;                                \
                                                                                                \
			if (advance(txq))                                                       \
				break;                                                          \
			while (index != txq->last_desc_cleaned) {                               \
				index = (index + 1) % INTEL_TX_RING_SIZE;                       \
				if (txq->sw_ring[index].mbuf)                                   \
					rte_pktmbuf_free_seg(txq->sw_ring[index].mbuf);         \
				txq->sw_ring[index].mbuf = NULL;                                \
			}                                                                       \
			count++;                                                                \
		}                                                                               \
		return count;                                                                   \
	}

#endif
