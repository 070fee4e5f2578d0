/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets a task wait until its process's memory is in place.
 *
 * All processes share one address range. After a fork, or with fixed addresses, several need
 * different pages at the same address. Such pages are contested. The process whose own are in place
 * has the turn, and those of the others are kept as copies. mm/turns/ passes the turn on.
 */
#ifndef _ASM_LKL_TURN_H
#define _ASM_LKL_TURN_H

#include <linux/thread_info.h>

struct mm_struct;

/* Sleeps until the current task's memory is in place. False if it must not sleep, or is killed. */
bool lkl_await_turn(void);

/* Tells lockdep what an access to the program's memory may wait for. */
void lkl_might_await_turn(void);

/* The answer holds until the task next sleeps, takes an interrupt, or fails in an access. */
static __always_inline bool lkl_has_turn(void)
{
	if (IS_ENABLED(CONFIG_LKL_CHECKED))
		lkl_might_await_turn();
	return likely(!test_thread_flag(TIF_NO_TURN)) || lkl_await_turn();
}

/* Returns once every CPU that runs the process has taken an interrupt. */
void lkl_interrupt_process(struct mm_struct *mm);

/* For the scheduler: the current task is about to sleep, or its program lets others run. */
void lkl_offer_turn(void);
void lkl_yield_turn(void);

/* How often a turn has passed from one process to another. */
extern atomic_long_t lkl_turns;

#endif
