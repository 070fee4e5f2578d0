/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a program calls the kernel without leaving the enclave. In place of `syscall`:
 *
 *	0:	lea 1f(%rip), %rcx
 *		jmp *%gs:KERNEL_CALL_SLOT
 *		jmp 0b
 *	1:
 *
 * The return address travels in rcx, so the stack and its red zone are untouched. Registers are as
 * for `syscall`: only rax, rcx and r11 change. Linux restarts a call by stepping back two bytes,
 * which lands on the short jump.
 */
#ifndef ABI_CALL_H
#define ABI_CALL_H

#define KERNEL_CALL_SLOT 0

#endif
