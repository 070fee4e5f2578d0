/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Our part of Linux's generic entry code: a task gets its process's turn (asm/turn.h) before it
 * returns to the program, and a task that is being stepped returns to a copy of one instruction.
 */
#ifndef _ASM_LKL_ENTRY_COMMON_H
#define _ASM_LKL_ENTRY_COMMON_H

#include <asm/step.h>
#include <asm/turn.h>

#define ARCH_EXIT_TO_USER_MODE_WORK (_TIF_NO_TURN | _TIF_STEP_DUE)

#define arch_exit_to_user_mode_work arch_exit_to_user_mode_work
static inline void arch_exit_to_user_mode_work(struct pt_regs *regs, unsigned long work)
{
	if (lkl_has_turn() && unlikely(test_thread_flag(TIF_STEP_DUE)))
		lkl_step_plan(regs);
}

#define arch_exit_to_user_mode_prepare arch_exit_to_user_mode_prepare
static inline void arch_exit_to_user_mode_prepare(struct pt_regs *regs, unsigned long work)
{
	if (unlikely(work & _TIF_SINGLESTEP))
		lkl_step_begin(regs);
}

/* Interrupts have no stack of their own. */
#define on_thread_stack() true

#endif
