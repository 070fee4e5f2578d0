/* SPDX-License-Identifier: GPL-2.0 */
/* The size of a task's kernel stack, and the flags that tell it of work to do. */
#ifndef _ASM_LKL_THREAD_INFO_H
#define _ASM_LKL_THREAD_INFO_H

#include <asm/page.h>

/* Interrupts run on the task's stack, and no guard page ends it. */
#define THREAD_SIZE_ORDER 3
#define THREAD_SIZE (PAGE_SIZE << THREAD_SIZE_ORDER)

#ifndef __ASSEMBLY__
struct thread_info {
	unsigned long flags;
	unsigned long syscall_work;
	int preempt_count;
	unsigned int cpu;
};

#define INIT_THREAD_INFO(task)                       \
	{                                            \
		.preempt_count = INIT_PREEMPT_COUNT, \
	}
#endif

#define TIF_NOTIFY_RESUME 0
#define TIF_SIGPENDING 1
#define TIF_NEED_RESCHED 2
#define TIF_NOTIFY_SIGNAL 3
#define TIF_FPU_SAVED 4 /* thread.fpu holds the program's vector state; the registers may not */
#define TIF_MEMDIE 5
#define TIF_POLLING_NRFLAG 6
#define TIF_NO_TURN 7 /* another process's memory may be at our addresses */
#define TIF_SINGLESTEP 8 /* a tracer wants the task to stop after one instruction */
#define TIF_STEP_DUE 9 /* and that instruction has yet to be looked at */

#define _TIF_NOTIFY_RESUME (1 << TIF_NOTIFY_RESUME)
#define _TIF_SIGPENDING (1 << TIF_SIGPENDING)
#define _TIF_NEED_RESCHED (1 << TIF_NEED_RESCHED)
#define _TIF_NOTIFY_SIGNAL (1 << TIF_NOTIFY_SIGNAL)
#define _TIF_POLLING_NRFLAG (1 << TIF_POLLING_NRFLAG)
#define _TIF_NO_TURN (1 << TIF_NO_TURN)
#define _TIF_SINGLESTEP (1 << TIF_SINGLESTEP)
#define _TIF_STEP_DUE (1 << TIF_STEP_DUE)

#endif
