/* SPDX-License-Identifier: GPL-2.0 */
/* Processes whose addresses overlap take turns. mm/turn.c explains it. */
#ifndef _ASM_LKL_TURN_H
#define _ASM_LKL_TURN_H

#include <linux/thread_info.h>

struct mm_struct;

/* Sleeps until the current task's memory is in place. False if it must not sleep, or is killed. */
bool lkl_await_turn(void);

/* Tells lockdep what an access to the program's memory may wait for. */
void lkl_might_await_turn(void);

/* The answer holds until the task next sleeps or takes an interrupt. */
static __always_inline bool lkl_has_turn(void)
{
	if (IS_ENABLED(CONFIG_LKL_CHECKED))
		lkl_might_await_turn();
	return likely(!test_thread_flag(TIF_NO_TURN)) || lkl_await_turn();
}

/*
 * Keeps a process's memory in place, also across sleeps. Take mmap_lock first. Holds of one process
 * nest. Fails with -EINTR for a task that is being killed.
 */
int lkl_hold_turn(struct mm_struct *mm);
void lkl_release_turn(struct mm_struct *mm);

void lkl_interrupt_process(struct mm_struct *mm);
void lkl_note_first_run(void);

#endif
