/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this folder, and of those below it, share. */
#ifndef LKL_KERNEL_INTERNAL_H
#define LKL_KERNEL_INTERNAL_H

#include <linux/percpu.h>
#include <linux/sched.h>
#include <abi/layout.h>
#include <enclave/hostcall.h>
#include <asm/vcpu.h>

static inline struct lkl_vcpu *vcpu_of(unsigned int cpu)
{
	return (void *)(ENCLAVE_CPUS + CPU_BLOCK_STATE + (unsigned long)cpu * ENCLAVE_CPU_STRIDE);
}

static inline unsigned long stack_top_of(const struct task_struct *task)
{
	return (unsigned long)task->stack + THREAD_SIZE;
}

/* entry.S, and what it calls. */
void lkl_call_entry(void);
void lkl_new_task_entry(void);
void __noreturn lkl_run_on_stack(void (*function)(void), unsigned long stack_top);
struct task_struct *lkl_swap_stacks(struct task_struct *prev, unsigned long *prev_sp,
				    unsigned long next_sp, unsigned long next_stack_top);
void lkl_call(struct pt_regs *regs);
void lkl_program_event(struct pt_regs *regs);
void lkl_program_interrupted(struct pt_regs *regs);
void lkl_kernel_fault(struct pt_regs *regs);
void lkl_new_task(struct task_struct *prev, struct pt_regs *regs, int (*function)(void *),
		  void *argument);

/* irq.c */
#define LKL_IRQ_KICK CPU_PENDING_KICK
#define LKL_IRQ_RESCHEDULE 2
#define LKL_IRQ_CALL 4
#define LKL_IRQ_WORK 8
#define LKL_IRQ_STOP 16

void lkl_raise(unsigned int cpu, u32 irq);
void lkl_handle_interrupts(struct pt_regs *regs);

/* The private copy of host_cpu.state, which idle.c sets. It says whether a CPU needs a kick. */
DECLARE_PER_CPU_ALIGNED(unsigned int, lkl_cpu_state);

/* smp.c */
void __noreturn lkl_await_release(struct lkl_vcpu *vcpu);

/* time/time.c */
DECLARE_PER_CPU(u64, lkl_deadline);
DECLARE_PER_CPU(bool, lkl_deadline_moved);
void lkl_clock_setup(void);
void lkl_timer_setup(void);
void lkl_timer_interrupt(void);
void lkl_timer_tell_host(void);
u64 lkl_ns_to_cycles(u64 ns);

/* poller.c */
DECLARE_PER_CPU(unsigned long, lkl_eager_pollers);
bool lkl_poll_eager(void);
bool lkl_poll_all(void);
void lkl_poll_soon(void);
u64 lkl_poll_arm(void);
void lkl_poll_disarm(void);

/* cpu/fpu.c */
void lkl_fpu_save(void);
void lkl_fpu_load(void);
void lkl_fpu_reset(void);
struct lkl_fpu *lkl_fpu_snapshot(void);
bool lkl_fpu_restore_from(const void __user *area, bool extended);
/* These are for a task that does not run, and the first also for the current one. */
void lkl_fpu_read(struct task_struct *task, struct lkl_fpu *image);
int lkl_fpu_write(struct task_struct *task, const struct lkl_fpu *image);

/* tracing/step.c */
void lkl_step_free(struct task_struct *task);

/* syscall.c */
void lkl_trapped_call(struct pt_regs *regs);

/* cpu/cpuid.c */
void lkl_cpuid_setup(void);
unsigned int lkl_fpu_size(void); /* of an XSAVE image */

/* run.c */
void lkl_log_setup(void);

/* The last step before kernel_exit_begin. Interrupts are off. */
static __always_inline void lkl_prepare_return(void)
{
	if (unlikely(this_cpu_read(lkl_deadline_moved)))
		lkl_timer_tell_host();
	if (unlikely(test_thread_flag(TIF_FPU_SAVED)))
		lkl_fpu_load();
}

#endif
