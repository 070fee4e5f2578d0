// SPDX-License-Identifier: GPL-2.0
/*
 * Leaves in host memory what a backtrace needs. Only the loader knows whether the run ends by this
 * crash, so nothing is printed here.
 */
#include <linux/coredump.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include <asm/patch.h>

#include "debug.h"

static void record_task(struct debug_task __host *to)
{
	struct debug_task task = { .pid = task_tgid_nr(current), .tid = task_pid_nr(current) };

	memcpy(task.name, current->comm, sizeof(task.name));
	copy_to_host(to, &task, sizeof(task));
}

static void record_registers(struct pt_regs regs)
{
	lkl_patch_unredirect(&regs);
	const u64 values[DEBUG_REGISTERS] = { regs.ax,	regs.dx,  regs.cx,  regs.bx,  regs.si,
					      regs.di,	regs.bp,  regs.sp,  regs.r8,  regs.r9,
					      regs.r10, regs.r11, regs.r12, regs.r13, regs.r14,
					      regs.r15, regs.ip };

	copy_to_host(host_debug->crash.registers, values, sizeof(values));
}

/* After an overflow the stack pointer is in the guard, so a part that cannot be read is no end. */
static void record_stack(unsigned long sp)
{
	size_t readable_size = 0, size;
	static u8 piece[PAGE_SIZE];

	for (size_t done = 0; done < DEBUG_STACK_SIZE; done += size) {
		size = min(PAGE_SIZE - offset_in_page(sp + done), DEBUG_STACK_SIZE - done);
		if (!copy_from_user(piece, (void __user *)(sp + done), size))
			readable_size = done + size;
		else if (readable_size)
			break;
		copy_to_host(host_debug->crash.stack + done, piece, size);
	}
	host_write64(&host_debug->crash.stack_size, readable_size);
}

static void record_mappings(struct mm_struct *mm)
{
	VMA_ITERATOR(cursor, mm, 0);
	struct debug_mapping mapping;
	struct vm_area_struct *vma;
	unsigned int count = 0;

	mmap_read_lock(mm);
	mutex_lock(&debug_lock);
	for_each_vma(cursor, vma) {
		if (!is_file_code(vma) || count == DEBUG_MAX_MAPPINGS)
			continue;
		debug_describe(vma, &mapping);
		copy_to_host(&host_debug->crash.mappings[count++], &mapping, sizeof(mapping));
	}
	mutex_unlock(&debug_lock);
	mmap_read_unlock(mm);
	host_write64(&host_debug->crash.mapping_count, count);
}

/* Settles the exit status, so that the time taken here changes nothing. False if it is too late. */
static bool end_other_threads(int signal)
{
	spinlock_t *lock = &rcu_dereference_raw(current->sighand)->siglock;
	struct signal_struct *process = current->signal;
	bool is_first;

	spin_lock_irq(lock);
	is_first = !(process->flags & SIGNAL_GROUP_EXIT) && !process->group_exec_task;
	if (is_first) {
		process->group_exit_code = signal;
		process->flags = SIGNAL_GROUP_EXIT;
		zap_other_threads(current);
	}
	spin_unlock_irq(lock);
	return is_first;
}

/* tools/symbols/gdb_script.py stops here. */
static __attribute__((noipa)) void debug_program_crashed(int signal)
{
	barrier();
}

void debug_record_crash(int signal, const struct kernel_siginfo *info)
{
	struct debug_crash __host *crash = &host_debug->crash;
	struct pt_regs *regs = current_pt_regs();
	static DEFINE_MUTEX(lock);

	debug_program_crashed(signal);
	/* A dump ends the other threads in its own way, and Linux makes none after ours. */
	if (rlimit(RLIMIT_CORE))
		do_coredump(info);
	if (!(current->flags & PF_DUMPCORE) && !end_other_threads(signal))
		return;
	guard(mutex)(&lock);
	host_write64(&crash->signal, 0);
	host_write64(&crash->code, info->si_code);
	host_write64(&crash->address, (__force unsigned long)info->si_addr);
	record_task(&crash->task);
	record_registers(*regs);
	record_stack(regs->sp);
	record_mappings(current->mm);
	host_write64(&crash->signal, signal);
}

void debug_record_panic(void)
{
	u64 frames[DEBUG_KERNEL_FRAMES];
	unsigned int count;

	count = lkl_backtrace(frames, ARRAY_SIZE(frames));
	record_task(&host_debug->panic.task);
	copy_to_host(host_debug->panic.frames, frames, count * sizeof(*frames));
	host_write64(&host_debug->panic.frame_count, count);
}
