// SPDX-License-Identifier: GPL-2.0
/* Running a system call, and the calls that each architecture supplies. */
#include <linux/entry-common.h>
#include <linux/mm.h>
#include <linux/syscalls.h>
#include <asm/debug.h>
#include <asm/patch.h>
#include <asm/prctl.h>
#include <asm/run.h>
#include <asm/syscall.h>

#include "internal.h"

#define SYSCALL_INSTRUCTION_SIZE 2

typedef long (*syscall_t)(unsigned long, unsigned long, unsigned long, unsigned long, unsigned long,
			  unsigned long);
extern const syscall_t lkl_syscalls[];

static atomic64_t exited_syscalls, exited_trapped_syscalls;

static __always_inline void dispatch(struct pt_regs *regs, unsigned int number)
{
	current->thread.syscalls++;
	if (likely(number < NR_syscalls))
		regs->ax = lkl_syscalls[number](regs->di, regs->si, regs->dx, regs->r10, regs->r8,
						regs->r9);
	if (this_cpu_read(lkl_eager_pollers))
		lkl_poll_eager();
}

static noinline void dispatch_with_work(struct pt_regs *regs)
{
	unsigned int number;

	/* That decides by where the call was made, which is never a trampoline. */
	if (test_syscall_work(SYSCALL_USER_DISPATCH))
		lkl_patch_unredirect(regs);
	number = syscall_enter_from_user_mode_work(regs, regs->orig_ax);
	if (test_syscall_work(SYSCALL_TRACEPOINT))
		lkl_observer.call(regs, number, dispatch);
	else
		dispatch(regs, number);
}

/* syscall_enter_from_user_mode() is spelt out, so that debugging shares its one test. */
static __always_inline void run_syscall(struct pt_regs *regs)
{
	if (unlikely(READ_ONCE(current_thread_info()->syscall_work) & SYSCALL_WORK_ENTER))
		dispatch_with_work(regs);
	else
		dispatch(regs, regs->orig_ax);
	syscall_exit_to_user_mode(regs);
}

void lkl_call(struct pt_regs *regs)
{
	unsigned long return_address = regs->ip;

	enter_from_user_mode(regs);
	local_irq_enable();
	run_syscall(regs);
	if (unlikely(regs->ip != return_address))
		lkl_patch_redirect(regs);
	lkl_prepare_return();
}

/* Does what the `syscall` instruction at regs->ip would have done. Interrupts are on. */
void lkl_trapped_call(struct pt_regs *regs)
{
	current->thread.trapped_syscalls++;
	if (!lkl_observer.has_debugger)
		lkl_patch_site(regs);
	regs->ip += SYSCALL_INSTRUCTION_SIZE;
	regs->cx = regs->ip;
	regs->r11 = regs->flags;
	regs->orig_ax = regs->ax;
	regs->ax = -ENOSYS;
	run_syscall(regs);
}

void lkl_count_syscalls(void)
{
	current->thread.syscalls = 0;
	current->thread.trapped_syscalls = 0;
	current->thread.counted = true;
	if (lkl_observer.watches_calls)
		set_syscall_work(SYSCALL_TRACEPOINT);
}

void exit_thread(struct task_struct *task)
{
	lkl_step_free(task);
	if (!task->thread.counted)
		return;
	/* It may also be a child that fork() gave up on. */
	if (task == current)
		lkl_observe(exit);
	atomic64_add(task->thread.syscalls, &exited_syscalls);
	atomic64_add(task->thread.trapped_syscalls, &exited_trapped_syscalls);
}

void lkl_syscall_counts(u64 *all, u64 *trapped)
{
	*all = atomic64_read(&exited_syscalls);
	*trapped = atomic64_read(&exited_trapped_syscalls);
}

SYSCALL_DEFINE6(mmap, unsigned long, address, unsigned long, size, unsigned long, prot,
		unsigned long, flags, unsigned long, fd, unsigned long, offset)
{
	if (!PAGE_ALIGNED(offset))
		return -EINVAL;
	return ksys_mmap_pgoff(address, size, prot, flags, fd, offset >> PAGE_SHIFT);
}

/* The generic one refuses without an MMU. */
SYSCALL_DEFINE0(fork)
{
	return kernel_clone(&(struct kernel_clone_args){ .exit_signal = SIGCHLD });
}

SYSCALL_DEFINE2(arch_prctl, int, option, unsigned long, argument)
{
	unsigned long base;

	switch (option) {
	case ARCH_SET_FS:
		if (argument >= TASK_SIZE)
			return -EPERM;
		asm volatile("wrfsbase %0" : : "r"(argument));
		return 0;
	case ARCH_GET_FS:
		asm volatile("rdfsbase %0" : "=r"(base));
		return put_user(base, (unsigned long __user *)argument);
	case ARCH_SET_GS:
		/* GS leads to the kernel. */
		return -EPERM;
	case ARCH_GET_GS:
		return put_user(0UL, (unsigned long __user *)argument);
	case ARCH_GET_CPUID:
		return 1;
	default:
		return -EINVAL;
	}
}
