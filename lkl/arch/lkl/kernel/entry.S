/* SPDX-License-Identifier: GPL-2.0 */
/* From the program to the kernel and back, and from one task to another. */
#include <linux/linkage.h>
#include <generated/asm-offsets.h>
#include <asm/errno.h>
#include <asm/vcpu.h>

/* DF and AC. */
#define UNSAFE_FLAGS 0x40400

.macro push_registers ax=%rax, r11=%r11
	push	%rdi
	push	%rsi
	push	%rdx
	push	%rcx
	push	\ax
	push	%r8
	push	%r9
	push	%r10
	push	\r11
	push	%rbx
	push	%rbp
	push	%r12
	push	%r13
	push	%r14
	push	%r15
.endm

/* IRET is illegal in an enclave, and the stack that we return to may have a live red zone. */
.macro pop_registers_and_jump
	mov	PT_IP(%rsp), %rax
	mov	%rax, %gs:VCPU_RESUME_IP
	pop	%r15
	pop	%r14
	pop	%r13
	pop	%r12
	pop	%rbp
	pop	%rbx
	pop	%r11
	pop	%r10
	pop	%r9
	pop	%r8
	pop	%rax
	pop	%rcx
	pop	%rdx
	pop	%rsi
	pop	%rdi
	add	$16, %rsp
	popfq
	mov	(%rsp), %rsp
	jmp	*%gs:VCPU_RESUME_IP
.endm

	.section .entry.text, "ax"

/* The target of abi/call.h. rcx: the return address. The flags are the program's until pushed. */
SYM_CODE_START(lkl_call_entry)
	mov	%rsp, %r11
	mov	%gs:CPU_STACK_TOP, %rsp
	lea	-24(%rsp), %rsp
	push	%r11
	pushfq
	mov	(%rsp), %r11
	push	%rcx
	push	%rax
	push_registers ax=$-ENOSYS
	test	$UNSAFE_FLAGS, %r11d
	jnz	.Lclean_flags
.Lcall:
	xor	%ebp, %ebp
	mov	%rsp, %rdi
	call	lkl_call

/*
 * rsp: the program's registers, at the top of the stack. What follows only reads them, so a kick
 * that comes too late for the check restarts it.
 */
SYM_INNER_LABEL(kernel_exit_begin, SYM_L_GLOBAL)
	cmpl	$0, %gs:CPU_PENDING
	jne	kernel_exit_restart
	pop_registers_and_jump
SYM_INNER_LABEL(kernel_exit_end, SYM_L_GLOBAL)

SYM_INNER_LABEL(kernel_exit_restart, SYM_L_GLOBAL)
	mov	%gs:CPU_STACK_TOP, %rsp
	sub	$PT_SIZE, %rsp
	xor	%ebp, %ebp
	mov	%rsp, %rdi
	call	lkl_program_interrupted
	jmp	kernel_exit_begin

.Lclean_flags:
	push	$0
	popfq
	jmp	.Lcall
SYM_CODE_END(lkl_call_entry)

/* rsp: a struct enclave_event, which is at the top of the stack if it came from the program. */
SYM_CODE_START(kernel_event_entry)
	push	$-1
	push_registers
	mov	%rsp, %rdi
	lea	PT_SIZE(%rsp), %rax
	cmp	%gs:CPU_STACK_TOP, %rax
	jne	.Lfrom_kernel
	xor	%ebp, %ebp
	call	lkl_program_event
	jmp	kernel_exit_begin
.Lfrom_kernel:
	call	lkl_kernel_fault
	pop_registers_and_jump
SYM_CODE_END(kernel_event_entry)

/* struct task_struct *lkl_swap_stacks(prev, unsigned long *prev_sp, next_sp, next_stack_top) */
SYM_FUNC_START(lkl_swap_stacks)
	push	%rbp
	push	%rbx
	push	%r12
	push	%r13
	push	%r14
	push	%r15
	mov	%rsp, (%rsi)
	mov	%rdx, %rsp
	mov	%rcx, %gs:CPU_STACK_TOP
	pop	%r15
	pop	%r14
	pop	%r13
	pop	%r12
	pop	%rbx
	pop	%rbp
	mov	%rdi, %rax
	ret
SYM_FUNC_END(lkl_swap_stacks)

/* Where lkl_swap_stacks() returns to in a new task. rbx and r12: a kernel function and argument. */
SYM_CODE_START(lkl_new_task_entry)
	mov	%rax, %rdi
	mov	%rsp, %rsi
	mov	%rbx, %rdx
	mov	%r12, %rcx
	call	lkl_new_task
	jmp	kernel_exit_begin
SYM_CODE_END(lkl_new_task_entry)

/* void lkl_run_on_stack(function, stack_top): leaves the CPU's first stack for good. */
SYM_CODE_START(lkl_run_on_stack)
	lea	-PT_SIZE(%rsi), %rsp
	mov	%rsi, %gs:CPU_STACK_TOP
	xor	%ebp, %ebp
	call	*%rdi
	ud2
SYM_CODE_END(lkl_run_on_stack)
