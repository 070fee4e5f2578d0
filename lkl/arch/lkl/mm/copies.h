/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The copies that a process keeps of its pages while another has the turn. Relatives share equal
 * ones. Only whoever may move the page at an address takes or changes a copy of it; anyone may put.
 */
#ifndef LKL_MM_COPIES_H
#define LKL_MM_COPIES_H

#include <linux/gfp.h>

/* Reclaims, but neither kills nor waits for a kill. */
#define GFP_SAVE (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* These return a copy of the page at `address`, or NULL. `other` is an earlier one, or NULL. */
void *copy_like(unsigned long address, void *other);
void *copy_at_fork(unsigned long address);

/* These two take NULL and an xarray's values too. */
void copy_put(void *copy);
bool copy_is_exclusive(void *copy);

/* For an exclusive copy. */
void copy_exchange(unsigned long address, void *copy);

#endif
