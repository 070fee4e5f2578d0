// SPDX-License-Identifier: GPL-2.0
/* Creating tasks and switching between them. */
#include <linux/entry-common.h>
#include <linux/sched/debug.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <asm/patch.h>
#include <asm/processor-flags.h>
#include <asm/switch_to.h>

#include "internal.h"

/* What lkl_swap_stacks() pops. */
struct switch_frame {
	unsigned long r15, r14, r13, r12, bx, bp, return_address;
};

static unsigned long read_fs_base(void)
{
	unsigned long base;

	asm volatile("rdfsbase %0" : "=r"(base));
	return base;
}

static void write_fs_base(unsigned long base)
{
	asm volatile("wrfsbase %0" : : "r"(base));
}

struct task_struct *__sched lkl_switch_to(struct task_struct *prev, struct task_struct *next)
{
	/* A program may change FS without telling us. Kernel threads do not use it. */
	if (!(prev->flags & PF_KTHREAD)) {
		lkl_fpu_save();
		prev->thread.fs_base = read_fs_base();
	}
	if (!(next->flags & PF_KTHREAD))
		write_fs_base(next->thread.fs_base);
	vcpu_write(task, next);
	return lkl_swap_stacks(prev, &prev->thread.sp, next->thread.sp, stack_top_of(next));
}

int copy_thread(struct task_struct *task, const struct kernel_clone_args *args)
{
	struct pt_regs *regs = task_pt_regs(task);
	struct switch_frame *frame = (struct switch_frame *)regs - 1;
	struct thread_struct *thread = &task->thread;

	*frame = (struct switch_frame){ .return_address = (unsigned long)lkl_new_task_entry };
	thread->sp = (unsigned long)frame;
	thread->syscalls = 0;
	thread->trapped_syscalls = 0;
	thread->fpu_cpu = -1;
	thread->page_credit = 0;
	thread->step = NULL;
	set_tsk_thread_flag(task, TIF_FPU_SAVED);

	if (args->fn) {
		memset(regs, 0, sizeof(*regs));
		frame->bx = (unsigned long)args->fn;
		frame->r12 = (unsigned long)args->fn_arg;
		return 0;
	}

	if (args->flags & CLONE_SETTLS && args->tls >= TASK_SIZE)
		return -EPERM;
	thread->fs_base = args->flags & CLONE_SETTLS ? args->tls : read_fs_base();
	lkl_fpu_save();
	thread->fpu = current->thread.fpu;
	thread->fpu_moved = current->thread.fpu_moved;
	*regs = *current_pt_regs();
	regs->ax = 0;
	if (args->stack)
		regs->sp = args->stack;
	return 0;
}

void lkl_new_task(struct task_struct *prev, struct pt_regs *regs, int (*function)(void *),
		  void *argument)
{
	schedule_tail(prev);
	/* It returns only after it has started a program. */
	if (function) {
		function(argument);
		regs->ax = 0;
	}
	syscall_exit_to_user_mode(regs);
	lkl_patch_redirect(regs);
	lkl_prepare_return();
}

void flush_thread(void)
{
	lkl_step_free(current);
	lkl_fpu_reset();
	write_fs_base(0);
}

void start_thread(struct pt_regs *regs, unsigned long ip, unsigned long sp)
{
	*regs = (struct pt_regs){ .orig_ax = -1, .ip = ip, .flags = X86_EFLAGS_IF, .sp = sp };
}
