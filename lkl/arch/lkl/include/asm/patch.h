/* SPDX-License-Identifier: GPL-2.0 */
/* Turning the `syscall` instructions of a program into calls. */
#ifndef _ASM_LKL_PATCH_H
#define _ASM_LKL_PATCH_H

#include <linux/mm_types.h>

/* After a trap, before its system call. regs->ip is at the instruction. May sleep. */
void lkl_patch_site(struct pt_regs *regs);

/*
 * The last step, with interrupts off, of every return to the program but that of a plain call to
 * its own return address. Moves regs->ip out of a patched window.
 */
void lkl_patch_redirect(struct pt_regs *regs);

/* Before a signal frame is built from `regs`: moves regs->ip from a trampoline to the original. */
void lkl_patch_unredirect(struct pt_regs *regs);

/* The contents of this range are about to vanish or to move. mmap_lock is held for writing. */
void lkl_patch_forget(struct mm_struct *mm, unsigned long start, unsigned long end);

/* The address space is about to end. */
void lkl_patch_exit(struct mm_struct *mm);

#endif
