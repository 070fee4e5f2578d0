/* SPDX-License-Identifier: GPL-2.0 */
/* Sets of a leaf's slots. A slot is the position of an entry in its node. */
#ifndef LKL_DRIVERS_BLOCK_FRESH_SLOTS_H
#define LKL_DRIVERS_BLOCK_FRESH_SLOTS_H

#include "format.h"

typedef unsigned __int128 slots_t __attribute__((aligned(8)));

#define ALL_SLOTS (~(slots_t)0)

/* `count` is not 0. */
static inline slots_t slot_range(unsigned int first, unsigned int count)
{
	return ALL_SLOTS >> (FANOUT - count) << first;
}

static inline bool has_slot(slots_t slots, unsigned int slot)
{
	return slots >> slot & 1;
}

/* The first one from `slot` on, or FANOUT. */
static inline unsigned int next_slot(slots_t slots, unsigned int slot)
{
	slots = slot < FANOUT ? slots >> slot : 0;
	if (!slots)
		return FANOUT;
	return slot + ((u64)slots ? __builtin_ctzll(slots) : 64 + __builtin_ctzll(slots >> 64));
}

static inline unsigned int count_slots(slots_t slots)
{
	return hweight64(slots) + hweight64(slots >> 64);
}

static inline unsigned int count_runs(slots_t slots)
{
	return count_slots(slots & ~(slots << 1));
}

#define for_each_slot(slot, slots)                                   \
	for (unsigned int slot = next_slot(slots, 0); slot < FANOUT; \
	     slot = next_slot(slots, slot + 1))

#define for_each_run(first, end, slots)   \
	for (unsigned int first, end = 0; \
	     (first = next_slot(slots, end)) < FANOUT && (end = next_slot(~(slots), first));)

#endif
