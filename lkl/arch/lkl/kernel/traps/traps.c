// SPDX-License-Identifier: GPL-2.0
/*
 * Handles the events that force a thread out of the enclave, which SGX calls asynchronous exits.
 * They become interrupts, page faults, emulated instructions or signals.
 */
#include <linux/entry-common.h>
#include <linux/extable.h>
#include <linux/sched/debug.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/cpuid.h>
#include <asm/memory.h>
#include <asm/patch.h>
#include <asm/processor-flags.h>
#include <asm/sections.h>
#include <asm/step.h>

#include "../internal.h"
#include "../resume.h"
#include "sgx1.h"
#include "stray.h"
#include "unrecorded.h"

enum vector {
	VECTOR_DIVIDE = 0,
	VECTOR_DEBUG = 1,
	VECTOR_BREAKPOINT = 3,
	VECTOR_INVALID_OPCODE = 6,
	VECTOR_STACK = 12,
	VECTOR_PROTECTION = 13,
	VECTOR_PAGE_FAULT = 14,
	VECTOR_X87 = 16,
	VECTOR_ALIGNMENT = 17,
	VECTOR_SIMD = 19,
};

/* As little-endian words. */
#define OPCODE_SYSCALL 0x050f
#define OPCODE_CPUID 0xa20f
#define OPCODE_INT3 0xcc
#define OPCODE_IRETQ 0xcf48
#define OPCODE_ESCAPE 0x0f
#define PREFIX_REX_W 0x48

static_assert(sizeof(struct pt_regs) - offsetof(struct pt_regs, ip) == EVENT_SIZE);
static_assert(EVENT_STACK_LIMIT + PAGE_SIZE <= THREAD_SIZE);

bool user_mode(const struct pt_regs *regs)
{
	return regs->ip < (unsigned long)_stext || regs->ip >= (unsigned long)_etext;
}

static void force_fault(struct pt_regs *regs, int signal, int code, unsigned long address)
{
	struct thread_struct *thread = &current->thread;
	bool has_code = regs->vector == VECTOR_PAGE_FAULT || regs->vector == VECTOR_PROTECTION;

	thread->vector = regs->vector;
	thread->error_code = has_code ? regs->error_code : 0;
	if (regs->vector == VECTOR_PAGE_FAULT)
		thread->address = regs->address;
	if (unhandled_signal(current, signal))
		pr_info_ratelimited("%s[%d]: signal %d at %lx, vector %lu ip %lx sp %lx\n",
				    current->comm, task_pid_nr(current), signal, address,
				    regs->vector, regs->ip, regs->sp);
	if (code == SI_KERNEL)
		force_sig(signal);
	else
		force_sig_fault(signal, code, (void __user *)address);
}

/* The first exception that is both raised and unmasked. */
static int floating_point_code(enum vector vector)
{
	static const int codes[] = { FPE_FLTINV, FPE_FLTUND, FPE_FLTDIV,
				     FPE_FLTOVF, FPE_FLTUND, FPE_FLTRES };
	const struct lkl_fpu *fpu = lkl_fpu_snapshot();
	u32 raised = vector == VECTOR_X87 ? fpu->status & ~fpu->control :
					    fpu->mxcsr & ~(fpu->mxcsr >> 7);

	raised &= GENMASK(ARRAY_SIZE(codes) - 1, 0);
	return raised ? codes[__ffs(raised)] : FPE_FLTUNK;
}

static enum lkl_fault handle_page_fault(const struct pt_regs *regs)
{
	enum lkl_fault result = lkl_page_fault(regs->address, regs->error_code);

	if (result != LKL_FAULT_DONE && result != LKL_FAULT_NO_MEMORY)
		lkl_note_stray_touch(regs->address);
	return result;
}

static void program_page_fault(struct pt_regs *regs)
{
	switch (handle_page_fault(regs)) {
	case LKL_FAULT_UNMAPPED:
		force_fault(regs, SIGSEGV, SEGV_MAPERR, regs->address);
		break;
	case LKL_FAULT_FORBIDDEN:
		force_fault(regs, SIGSEGV, SEGV_ACCERR, regs->address);
		break;
	case LKL_FAULT_NO_DATA:
		force_fault(regs, SIGBUS, BUS_ADRERR, regs->address);
		break;
	case LKL_FAULT_NO_MEMORY:
		/* An allocation of one page fails only for a task that is being killed. */
	case LKL_FAULT_DONE:
		break;
	}
}

/* After one that was emulated. */
static void finish_instruction(struct pt_regs *regs)
{
	if (unlikely(test_thread_flag(TIF_SINGLESTEP)))
		lkl_step_report(regs);
}

static void emulate_cpuid(struct pt_regs *regs)
{
	u32 answer[4];

	lkl_cpuid(regs->ax, regs->cx, answer);
	regs->ax = answer[0];
	regs->bx = answer[1];
	regs->cx = answer[2];
	regs->dx = answer[3];
	regs->ip += 2;
	finish_instruction(regs);
}

/* SGX makes it an invalid instruction, unless a debugger has opted in. */
static void emulate_int3(struct pt_regs *regs)
{
	regs->ip++;
	regs->vector = VECTOR_BREAKPOINT;
	force_fault(regs, SIGTRAP, SI_KERNEL, 0);
}

/* SGX forbids it. Programs such as .NET's use it to load rip, the flags and rsp in one step. */
static void emulate_iretq(struct pt_regs *regs)
{
	struct {
		u64 ip, cs, flags, sp, ss;
	} frame;

	if (copy_from_user(&frame, (void __user *)regs->sp, sizeof(frame)) ||
	    (u16)frame.cs != USER_CS || (u16)frame.ss != USER_SS || !can_resume_at(frame.ip)) {
		regs->vector = VECTOR_PROTECTION;
		regs->error_code = 0;
		force_fault(regs, SIGSEGV, SI_KERNEL, 0);
		return;
	}
	regs->ip = frame.ip;
	regs->sp = frame.sp;
	set_mask_bits(&regs->flags, RESTORED_FLAGS | X86_EFLAGS_ID,
		      frame.flags & (RESTORED_FLAGS | X86_EFLAGS_ID));
	finish_instruction(regs);
}

/* Reads no more than the processor fetched, so only the host or an unmapping can make it fail. */
static bool read_opcode(const struct pt_regs *regs, u16 *opcode)
{
	const void __user *code = (const void __user *)regs->ip;

	return !copy_from_user_nofault(opcode, code, 1) &&
	       ((*opcode != OPCODE_ESCAPE && *opcode != PREFIX_REX_W) ||
		!copy_from_user_nofault(opcode, code, 2));
}

static void program_exception(struct pt_regs *regs, u16 opcode)
{
	switch (regs->vector) {
	case VECTOR_PAGE_FAULT:
		program_page_fault(regs);
		break;
	case VECTOR_INVALID_OPCODE:
		if (opcode == OPCODE_CPUID)
			emulate_cpuid(regs);
		else if (opcode == OPCODE_INT3)
			emulate_int3(regs);
		else if (opcode == OPCODE_IRETQ)
			emulate_iretq(regs);
		else
			force_fault(regs, SIGILL, ILL_ILLOPN, regs->ip);
		break;
	case VECTOR_DIVIDE:
		force_fault(regs, SIGFPE, FPE_INTDIV, regs->ip);
		break;
	case VECTOR_X87:
	case VECTOR_SIMD:
		force_fault(regs, SIGFPE, floating_point_code(regs->vector), regs->ip);
		break;
	case VECTOR_DEBUG:
		force_fault(regs, SIGTRAP, TRAP_TRACE, regs->ip);
		break;
	case VECTOR_BREAKPOINT:
		force_fault(regs, SIGTRAP, SI_KERNEL, 0);
		break;
	case VECTOR_STACK:
		force_fault(regs, SIGBUS, SI_KERNEL, 0);
		break;
	case VECTOR_ALIGNMENT:
		force_fault(regs, SIGBUS, BUS_ADRALN, 0);
		break;
	default:
		force_fault(regs, SIGSEGV, SI_KERNEL, 0);
	}
}

static void return_from_event(struct pt_regs *regs)
{
	irqentry_exit_to_user_mode(regs);
	lkl_patch_redirect(regs);
	lkl_prepare_return();
}

void lkl_program_interrupted(struct pt_regs *regs)
{
	/* The system call, if any, is over: a signal must not restart it again. */
	regs->orig_ax = -1;
	irqentry_enter_from_user_mode(regs);
	if (unlikely(test_thread_flag(TIF_SINGLESTEP)))
		lkl_step_end(regs);
	lkl_handle_interrupts(regs);
	return_from_event(regs);
}

/* A breakpoint may lie in a window whose patch has been taken out for it. */
static bool is_patch(struct pt_regs *regs, u16 opcode)
{
	return opcode != OPCODE_INT3 && lkl_patch_trap(regs, opcode == OPCODE_SYSCALL);
}

static bool emulate_counter(struct pt_regs *regs)
{
	if (!sgx1_emulate_counter(regs))
		return false;
	finish_instruction(regs);
	return true;
}

void lkl_program_event(struct pt_regs *regs)
{
	u16 opcode = 0;

	/* The entry code tells the program from the kernel by ip alone. */
	if (object_is_on_stack((void *)regs->sp) && regs->vector != EVENT_KICK)
		panic("wild jump to %lx, perhaps from %pS", regs->ip, *(void **)regs->sp);
	/* POPFQ with TF set would trap in the exit code. */
	regs->flags &= ~(X86_EFLAGS_TF | X86_EFLAGS_RF);
	if (regs->vector == EVENT_KICK) {
		lkl_program_interrupted(regs);
		return;
	}
	irqentry_enter_from_user_mode(regs);
	if (regs->vector == EVENT_UNRECORDED)
		lkl_explain_fault(regs);
	if (unlikely(test_thread_flag(TIF_SINGLESTEP)) && lkl_step_end(regs)) {
		return_from_event(regs);
		return;
	}
	/*
	 * Before interrupts are on, because then another CPU may patch the instruction. One that
	 * cannot be read runs again: a host that hides the page must not turn a call into SIGILL.
	 */
	if (regs->vector == VECTOR_INVALID_OPCODE &&
	    (!read_opcode(regs, &opcode) || is_patch(regs, opcode) || emulate_counter(regs))) {
		return_from_event(regs);
		return;
	}
	local_irq_enable();
	if (opcode == OPCODE_SYSCALL) {
		lkl_trapped_call(regs);
		lkl_patch_redirect(regs);
		lkl_prepare_return();
		return;
	}
	program_exception(regs, opcode);
	local_irq_disable();
	return_from_event(regs);
}

/* Like a function call: interrupts stay as they were. */
void lkl_kernel_fault(struct pt_regs *regs)
{
	const struct exception_table_entry *fixup = search_exception_tables(regs->ip);

	if (regs->vector == VECTOR_INVALID_OPCODE && sgx1_emulate_counter(regs))
		return;
	if (regs->vector == EVENT_UNRECORDED)
		lkl_explain_fault(regs);
	if (regs->vector == VECTOR_PAGE_FAULT) {
		if (lkl_fault_is_spurious(regs->address, regs->error_code))
			return;
		if (fixup && current->mm && !faulthandler_disabled() && !irqs_disabled() &&
		    handle_page_fault(regs) == LKL_FAULT_DONE && lkl_has_turn())
			return;
	}
	if (fixup) {
		regs->ip = fixup->fixup;
		return;
	}
	show_regs(regs);
	panic("exception %lu in %pS, at address %lx", regs->vector, (void *)regs->ip,
	      regs->vector == VECTOR_PAGE_FAULT ? regs->address : 0);
}
