/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The copies of i40e's base code. Each names which side is the card's: the admin queues and the
 * queue contexts. Where one forgets to, the sealed address faults.
 */
#ifndef DPDK_INTEL_I40E_DMA_H
#define DPDK_INTEL_I40E_DMA_H

#include "enclave/pci.h"
#include "sealed.h"

static inline void __host *i40e_dma_range(const void *sealed, size_t size)
{
	if (!dma_window_contains(unseal(sealed), size))
		card_misbehaved("has a table that runs out of the DMA window");
	return unseal(sealed);
}

#define i40e_memset(to, value, size, type)                                     \
	((type) == I40E_DMA_MEM ? clear_host(i40e_dma_range(to, size), size) : \
				  (void)memset(to, value, size))

#define i40e_memcpy(to, from, size, type)                                                      \
	((type) == I40E_NONDMA_TO_DMA ? copy_to_host(i40e_dma_range(to, size), from, size) :   \
	 (type) == I40E_DMA_TO_NONDMA ? copy_from_host(to, i40e_dma_range(from, size), size) : \
					(void)memcpy(to, from, size))

#endif
