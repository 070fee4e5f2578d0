/* SPDX-License-Identifier: GPL-2.0 */
/* What the architecture keeps for each address space. */
#ifndef _ASM_LKL_MMU_H
#define _ASM_LKL_MMU_H

#include <linux/types.h>

typedef struct {
	/* Its family (mm/turns/internal.h), its place there, and whether its pages are in place. */
	struct lkl_owner *owner;
	unsigned int seat;
	bool has_turn;
	/* Of the first stack. The floor is as low as its limit has let it grow. */
	unsigned long stack_top, stack_floor;
	/* How often a hint gave it a small mapping far from all others. */
	unsigned int scattered_hints;
	/* When its resident pages may be counted again, and how many had been removed by then. */
	unsigned long next_count, removed_at_count;
	/* If it was killed for memory: until when, in jiffies, others wait for it. Or 0. */
	u64 exit_deadline;
} mm_context_t;

#endif
