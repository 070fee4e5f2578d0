/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The drivers' side of the two paths that save a copy at the enclave's edge. asm/one_copy.h
 * explains them.
 */
#ifndef LKL_DRIVERS_ONE_COPY_H
#define LKL_DRIVERS_ONE_COPY_H

#include <linux/skbuff.h>
#include <asm/one_copy.h>

#include "enclave/hostmem.h"

/* Sysctls. */
struct one_copy_path {
	int is_on;
	unsigned long __percpu *bytes;
};
extern struct one_copy_path one_copy_disk, one_copy_tcp;

/* Gives TCP this much of the DMA window for what it sends through the card. Once at most. */
void payload_offer(struct net_device *card, size_t size);
/* Where the one fragment of an unreadable skb is. */
const void __host *payload_address(const skb_frag_t *fragment);

#endif
