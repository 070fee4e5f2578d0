// SPDX-License-Identifier: GPL-2.0
/*
 * Runs one instruction for a tracer. SGX ignores the trap flag, so the task runs a copy, with an
 * illegal opcode after it. The program's code stays as it is, and other threads notice nothing.
 *
 *	a relative jump		runs there too, and lands on a second illegal opcode if it is taken
 *	an operand near rip	is reached through a borrowed register
 *	a call, a return, or	is done here, unless it would fault
 *	an indirect jump
 *	a system call		runs in place, and the generic entry code reports its end
 */
#include <linux/ptrace.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <asm/code.h>
#include <asm/insn.h>
#include <asm/step.h>

#include "../internal.h"
#include "../patch/patch_window.h"
#include "../resume.h"
#include "../traps/registers.h"

#define MODRM_BASE_AND_DISTANCE 0x80
#define VEX_NOT_B 0x20
#define REX_B 0x01

struct lkl_step {
	unsigned long page; /* for the copy */
	/* Of the instruction. `size` is 0 while there is no copy to run. */
	unsigned long from, size;
	unsigned long target; /* of a relative jump */
	unsigned long *borrowed, kept;
	bool is_running;
};

void user_enable_single_step(struct task_struct *task)
{
	set_tsk_thread_flag(task, TIF_SINGLESTEP);
	set_tsk_thread_flag(task, TIF_STEP_DUE);
	set_task_syscall_work(task, SYSCALL_EXIT_TRAP);
}

void user_disable_single_step(struct task_struct *task)
{
	clear_tsk_thread_flag(task, TIF_SINGLESTEP);
	clear_tsk_thread_flag(task, TIF_STEP_DUE);
	clear_task_syscall_work(task, SYSCALL_EXIT_TRAP);
}

void lkl_step_report(struct pt_regs *regs)
{
	force_sig_fault(SIGTRAP, TRAP_TRACE, (void __user *)regs->ip);
}

void lkl_step_free(struct task_struct *task)
{
	struct lkl_step *step = task->thread.step;

	if (step && step->page)
		lkl_free_code(step->page, PAGE_SIZE);
	kfree(step);
	task->thread.step = NULL;
}

static struct lkl_step *own_step(unsigned long near)
{
	struct lkl_step *step = current->thread.step ?: kzalloc(sizeof(*step), GFP_KERNEL);

	current->thread.step = step;
	if (!step || step->page)
		return step;
	step->page = lkl_alloc_code(near, PAGE_SIZE);
	if (step->page && !lkl_commit_code(step->page))
		return step;
	lkl_step_free(current);
	return NULL;
}

/* The byte of an instruction without an escape, or 0x100 and the byte after 0x0f, or else -1. */
static int opcode_of(const struct insn *insn)
{
	if (insn->vex_prefix.nbytes || insn->opcode.nbytes > 2)
		return -1;
	return (insn->opcode.nbytes - 1) << 8 | insn->opcode.bytes[insn->opcode.nbytes - 1];
}

/* Of a return, or of an indirect jump or call. False for the jump of abi/call.h. */
static bool find_target(struct pt_regs *regs, const struct insn *insn, unsigned long *target)
{
	struct access_registers registers = access_registers_of(regs);
	struct accesses accesses = accesses_of(insn->kaddr, insn->length, &registers);
	u8 modrm = insn->modrm.bytes[0];

	if (X86_MODRM_MOD(modrm) == 3) {
		*target = registers.general[X86_MODRM_RM(modrm) +
					    (X86_REX_B(insn->rex_prefix.bytes[0]) ? 8 : 0)];
		return true;
	}
	return accesses.count && accesses.list[0].holds_target &&
	       !get_user(*target, (unsigned long __user *)accesses.list[0].address);
}

static void go_to(struct pt_regs *regs, const struct insn *insn, unsigned long target, bool is_call,
		  unsigned long popped)
{
	unsigned long sp = is_call ? regs->sp - sizeof(long) : regs->sp + popped;

	if (!can_resume_at(target) ||
	    (is_call && put_user(regs->ip + insn->length, (unsigned long __user *)sp)))
		return;
	regs->ip = target;
	regs->sp = sp;
	regs->orig_ax = -1;
	lkl_step_report(regs);
}

/* No instruction with such an operand uses rsi or rdi without naming it. */
static void borrow_register(struct lkl_step *step, struct pt_regs *regs, struct insn *insn,
			    u8 *code)
{
	u8 *modrm = code + insn_offset_modrm(insn);
	unsigned int taken = BIT(X86_MODRM_REG(*modrm)), number;

	if (insn->vex_prefix.nbytes)
		taken |= BIT(
			~X86_VEX_V(insn->vex_prefix.bytes[insn->vex_prefix.nbytes > 2 ? 2 : 1]) &
			7);
	number = !(taken & BIT(6)) ? 6 : !(taken & BIT(7)) ? 7 : 3;
	step->borrowed = number == 6 ? &regs->si : number == 7 ? &regs->di : &regs->bx;
	*modrm |= MODRM_BASE_AND_DISTANCE;
	*modrm = (*modrm & ~7) | number;
	if (insn->vex_prefix.nbytes > 2)
		code[insn_offset_vex_prefix(insn) + 1] |= VEX_NOT_B;
	else if (insn->rex_prefix.nbytes)
		code[insn_offset_vex_prefix(insn) - 1] &= ~REX_B;
}

static void make_copy(struct pt_regs *regs, struct insn *insn, bool jumps)
{
	struct lkl_step *step = own_step(regs->ip);
	u8 *code;

	/* To stop too early is better than to run away. */
	if (!step) {
		lkl_step_report(regs);
		return;
	}
	code = (u8 *)step->page;
	*step = (struct lkl_step){ .page = step->page, .from = regs->ip, .size = insn->length };
	memcpy(code, insn->kaddr, insn->length);
	memset(code + insn->length, ILLEGAL_OPCODE, 2);
	if (jumps) {
		step->target = regs->ip + insn->length + insn->immediate.value;
		memcpy(code + insn_offset_immediate(insn), &(u32){ 1 }, insn->immediate.nbytes);
	} else if (insn_rip_relative(insn)) {
		borrow_register(step, regs, insn, code);
	}
}

void lkl_step_plan(struct pt_regs *regs)
{
	u8 code[MAX_INSN_SIZE];
	unsigned long target;
	struct insn insn;
	int size;

	clear_thread_flag(TIF_STEP_DUE);
	if (current->thread.step)
		current->thread.step->size = 0;
	/* This hides the patches. What it cannot read faults in place, or is a trampoline. */
	size = access_remote_vm(current->mm, regs->ip, code, sizeof(code), FOLL_FORCE);
	if (insn_decode(&insn, code, size, INSN_MODE_64))
		return;
	switch (opcode_of(&insn)) {
	case 0xcc: /* int3 */
	case 0xcf: /* iretq */
	case 0x105: /* syscall */
		break;
	case 0xe8: /* call */
		go_to(regs, &insn, regs->ip + insn.length + insn.immediate.value, true, 0);
		break;
	case 0xc2 ... 0xc3: /* ret */
		if (find_target(regs, &insn, &target))
			go_to(regs, &insn, target, false, sizeof(long) + (u16)insn.immediate.value);
		break;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0xe9:
	case 0xeb:
	case 0x180 ... 0x18f:
		make_copy(regs, &insn, true);
		break;
	case 0xff:
		if (X86_MODRM_REG(insn.modrm.value) == 2 || X86_MODRM_REG(insn.modrm.value) == 4) {
			if (find_target(regs, &insn, &target))
				go_to(regs, &insn, target, X86_MODRM_REG(insn.modrm.value) == 2, 0);
			break;
		}
		fallthrough;
	default:
		make_copy(regs, &insn, false);
	}
}

void lkl_step_begin(struct pt_regs *regs)
{
	struct lkl_step *step = current->thread.step;

	if (!step || !step->size || regs->ip != step->from)
		return;
	if (step->borrowed) {
		step->kept = *step->borrowed;
		*step->borrowed = step->from + step->size;
	}
	step->is_running = true;
	regs->ip = step->page;
}

bool lkl_step_end(struct pt_regs *regs)
{
	struct lkl_step *step = current->thread.step;
	unsigned long done;

	set_thread_flag(TIF_STEP_DUE);
	if (!step || !step->is_running)
		return false;
	step->is_running = false;
	if (step->borrowed)
		*step->borrowed = step->kept;
	done = regs->ip - step->page;
	if (done <= step->size)
		regs->ip = step->from + done;
	else if (done == step->size + 1)
		regs->ip = step->target;
	if (done)
		lkl_step_report(regs);
	return done;
}
