/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bounce buffers: a disk queue's part of the DMA window. A device cannot reach enclave memory, so
 * each request's data is copied through one of these, once.
 */
#ifndef LKL_DRIVERS_BLOCK_BOUNCE_H
#define LKL_DRIVERS_BLOCK_BOUNCE_H

#include <linux/blk-mq.h>
#include <linux/sizes.h>

#include "edge.h"
#include "enclave/hostmem.h"
#include "enclave/pci.h"

#define BOUNCE_PAGES (SZ_4M / PAGE_SIZE)

/* The queue's lock guards it. */
struct bounce {
	char __host *base;
	DECLARE_BITMAP(used, BOUNCE_PAGES);
};

static inline bool bounce_init(struct bounce *bounce)
{
	bounce->base = dma_window_alloc(BOUNCE_PAGES * PAGE_SIZE, 0);
	return bounce->base;
}

/* The lowest free pages, so that few are resident and those stay cached. NULL if there are none. */
static inline void __host *bounce_take(struct bounce *bounce, unsigned int pages)
{
	unsigned long first =
		pages ? bitmap_find_next_zero_area(bounce->used, BOUNCE_PAGES, 0, pages, 0) : 0;

	if (first >= BOUNCE_PAGES)
		return NULL;
	bitmap_set(bounce->used, first, pages);
	return bounce->base + first * PAGE_SIZE;
}

static inline void bounce_give_back(struct bounce *bounce, char __host *buffer, unsigned int pages)
{
	bitmap_clear(bounce->used, (buffer - bounce->base) / PAGE_SIZE, pages);
}

/* In for a read, and out for a write. */
static inline void bounce_copy(struct request *request, char __host *buffer)
{
	struct req_iterator iterator;
	struct bio_vec piece;

	if (request->crypt_ctx) {
		edge_cross(request);
		return;
	}
	/* Without high memory, a piece of several pages is contiguous. */
	rq_for_each_bvec(piece, request, iterator) {
		if (req_op(request) == REQ_OP_READ)
			copy_from_host(bvec_virt(&piece), buffer, piece.bv_len);
		else
			copy_to_host(buffer, bvec_virt(&piece), piece.bv_len);
		buffer += piece.bv_len;
	}
}

#endif
