/* SPDX-License-Identifier: GPL-2.0 */
/* Single steps for a tracer. These are for the current task, while it has TIF_SINGLESTEP. */
#ifndef _ASM_LKL_STEP_H
#define _ASM_LKL_STEP_H

#include <asm/ptrace.h>

/* On the way to the program: looks at the instruction, and may sleep. */
void lkl_step_plan(struct pt_regs *regs);
/* Then, with interrupts off: may move regs->ip to a copy of it. */
void lkl_step_begin(struct pt_regs *regs);
/* Back in the kernel, with interrupts still off: undoes that. True if the instruction has run. */
bool lkl_step_end(struct pt_regs *regs);
/* Tells the tracer that the step is done. */
void lkl_step_report(struct pt_regs *regs);

#endif
