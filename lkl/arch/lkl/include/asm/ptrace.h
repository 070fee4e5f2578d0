/* SPDX-License-Identifier: GPL-2.0 */
/* The registers that the entry code saves when a task enters the kernel. */
#ifndef _ASM_LKL_PTRACE_H
#define _ASM_LKL_PTRACE_H

#include <linux/types.h>

/* Ends with a struct enclave_event. A system call leaves the last three fields as they were. */
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	long orig_ax; /* the number of the system call, or -1 */
	unsigned long ip, flags, sp;
	unsigned long vector, error_code, address;
};

bool user_mode(const struct pt_regs *regs);

#define instruction_pointer(regs) ((regs)->ip)
#define profile_pc(regs) ((regs)->ip)
#define user_stack_pointer(regs) ((regs)->sp)
#define regs_return_value(regs) ((regs)->ax)
/* Only the program's registers reach the generic entry code. */
#define regs_irqs_disabled(regs) false

/* kernel/tracing/ has these. */
#define arch_has_single_step() true
#define arch_ptrace_stop_needed() true
#define arch_ptrace_stop() lkl_ptrace_stop()
void lkl_ptrace_stop(void);

#endif
