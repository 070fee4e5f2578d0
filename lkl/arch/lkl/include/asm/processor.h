/* SPDX-License-Identifier: GPL-2.0 */
/* What the architecture keeps for each task, and the limit of a program's addresses. */
#ifndef _ASM_LKL_PROCESSOR_H
#define _ASM_LKL_PROCESSOR_H

#include <linux/types.h>
#include <abi/layout.h>
#include <asm/page.h>
#include <asm/ptrace.h>
#include <asm/thread_info.h>

/* Programs may pass no address from here on. Above it are the struct pages, and then the host. */
extern unsigned long lkl_task_size;
#define TASK_SIZE lkl_task_size

/* The most that XSAVE writes for ENCLAVE_XFRM_MAX. */
#define LKL_XSAVE_MAX 2696

/* A program's floating-point and vector registers, as XSAVE lays them out. */
struct lkl_fpu {
	u16 control, status;
	u8 x87_rest[20];
	u32 mxcsr, mxcsr_mask;
	u8 legacy_registers[432];
	u8 software[48];
	u64 components;
	u64 must_be_zero[7];
	u8 extended[LKL_XSAVE_MAX - 576];
} __aligned(64);

struct thread_struct {
	unsigned long sp;
	unsigned long fs_base;
	int memory_policy; /* the mode of set_mempolicy() */
	/* The last exception, for signal handlers. */
	unsigned long vector, error_code, address;
	unsigned long syscalls, trapped_syscalls;
	bool counted; /* see lkl_count_syscalls() */
	unsigned int page_credit; /* see budget_reserve() */
	struct lkl_step *step; /* once a tracer has stepped the task */
	/* The CPU whose registers were last loaded from `fpu`, or -1 once `fpu` has changed. */
	int fpu_cpu;
	/* 0 if `fpu` is an XSAVE image, or else the components that plain moves put there. */
	unsigned int fpu_moved;
	struct lkl_fpu fpu;
};

#define INIT_THREAD            \
	{                      \
		.fpu_cpu = -1, \
	}

#define task_pt_regs(task) ((struct pt_regs *)((task)->stack + THREAD_SIZE) - 1)
#define KSTK_EIP(task) (task_pt_regs(task)->ip)
#define KSTK_ESP(task) (task_pt_regs(task)->sp)

struct task_struct;

void start_thread(struct pt_regs *regs, unsigned long ip, unsigned long sp);
unsigned long __get_wchan(struct task_struct *task);

#include <asm/vdso/processor.h>

#endif
