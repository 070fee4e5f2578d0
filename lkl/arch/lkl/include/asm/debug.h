/* SPDX-License-Identifier: GPL-2.0 */
/* Where drivers/lkl/debug meets the kernel. Outside a debug enclave, none of it does anything. */
#ifndef _ASM_LKL_DEBUG_H
#define _ASM_LKL_DEBUG_H

#include <linux/mm_types.h>
#include <linux/signal_types.h>

/* A debugger may keep breakpoints in the program's code, so nothing else may rewrite it. */
extern bool lkl_has_debugger;

/*
 * Watches the calling task and its descendants, if the host has asked for that. Their mark is
 * SYSCALL_WORK_SYSCALL_TRACEPOINT, which is free in a kernel without tracepoints.
 */
void lkl_debug_watch(void);

/* Runs a system call of a watched task, by means of `run`. */
void lkl_debug_call(struct pt_regs *regs, unsigned int number,
		    void (*run)(struct pt_regs *regs, unsigned int number));

/* A signal is about to reach its handler, or to end the current task. */
void lkl_debug_signal(const struct kernel_siginfo *info);
void lkl_debug_fatal_signal(int signal, const struct kernel_siginfo *info);

/* The current task has let go of its memory and files. */
void lkl_debug_exit(void);

/* These two are for a debugger only. The range is about to vanish, move or change. */
void lkl_debug_forget_code(struct mm_struct *mm, unsigned long start, unsigned long end);
void lkl_debug_fork(struct mm_struct *parent, struct mm_struct *child);

void lkl_debug_panic(void);

/* Fills `frames` as abi/debug.h describes, from the caller on. Returns their count. */
unsigned int lkl_backtrace(u64 *frames, unsigned int most);

/* Runs the call while the chain of frame pointers leads on into the program. */
void lkl_run_with_joined_frames(struct pt_regs *regs, unsigned int number,
				void (*run)(struct pt_regs *regs, unsigned int number));

#endif
