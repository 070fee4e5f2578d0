/* SPDX-License-Identifier: GPL-2.0 */
/* The current task's registers, in the form that accesses.h takes. */
#ifndef _LKL_TRAPS_REGISTERS_H
#define _LKL_TRAPS_REGISTERS_H

#include <asm/ptrace.h>

#include "accesses.h"

static inline struct access_registers access_registers_of(const struct pt_regs *regs)
{
	struct access_registers registers = {
		.general = { regs->ax, regs->cx, regs->dx, regs->bx, regs->sp, regs->bp, regs->si,
			     regs->di, regs->r8, regs->r9, regs->r10, regs->r11, regs->r12,
			     regs->r13, regs->r14, regs->r15 },
		.ip = regs->ip,
	};

	asm volatile("rdfsbase %0" : "=r"(registers.fs_base));
	return registers;
}

#endif
