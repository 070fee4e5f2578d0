// SPDX-License-Identifier: GPL-2.0
/*
 * The program's vector and floating-point state. It stays in the registers during a system call,
 * is saved when they are needed for something else, and is loaded again only on return.
 */
#include <linux/uaccess.h>
#include <enclave/report.h>
#include <asm/cpuid.h>
#include <asm/fpu/api.h>

#include "internal.h"

#define XFRM_X87_SSE 0x03
#define XFRM_AVX 0x04
#define XFRM_AVX512 0xe0

#define LEGACY_SIZE offsetof(struct lkl_fpu, components)
#define HEADER_END offsetof(struct lkl_fpu, extended)
#define INITIAL_MXCSR 0x1f80
#define VALID_MXCSR 0xffff

static_assert(LEGACY_SIZE == 512 && HEADER_END == 576);

/* Whose state the registers hold, provided that its fpu_cpu names this CPU. */
static DEFINE_PER_CPU(struct task_struct *, owner);
static DEFINE_PER_CPU(bool, kernel_uses_fpu);
static DEFINE_PER_CPU(unsigned long, irq_flags);

#define move_state(instruction, fpu) \
	asm volatile(instruction " %0" : "+m"(*(fpu)) : "a"((u32)enclave_xfrm), "d"(0))

u64 lkl_xfrm(void)
{
	return enclave_xfrm;
}

/* An upper bound that needs no CPUID: vendors place the AVX-512 components differently. */
unsigned int lkl_fpu_size(void)
{
	if (enclave_xfrm & XFRM_AVX512)
		return LKL_XSAVE_MAX;
	return HEADER_END + (enclave_xfrm & XFRM_AVX ? 256 : 0);
}

/* Kernel threads have the flag set for good. */
void lkl_fpu_save(void)
{
	if (test_thread_flag(TIF_FPU_SAVED))
		return;
	move_state("xsaveopt64", &current->thread.fpu);
	set_thread_flag(TIF_FPU_SAVED);
}

void lkl_fpu_load(void)
{
	struct thread_struct *thread = &current->thread;

	if (this_cpu_read(owner) != current || thread->fpu_cpu != smp_processor_id()) {
		move_state("xrstor64", &thread->fpu);
		this_cpu_write(owner, current);
		thread->fpu_cpu = smp_processor_id();
	}
	clear_thread_flag(TIF_FPU_SAVED);
}

/* Makes thread.fpu the only copy, to be overwritten. */
static struct lkl_fpu *take_over(void)
{
	set_thread_flag(TIF_FPU_SAVED);
	current->thread.fpu_cpu = -1;
	return &current->thread.fpu;
}

void lkl_fpu_reset(void)
{
	struct lkl_fpu *fpu = take_over();

	memset(fpu, 0, HEADER_END);
	fpu->mxcsr = INITIAL_MXCSR;
}

/* The state with every component written out, which XSAVEOPT does not promise. */
struct lkl_fpu *lkl_fpu_snapshot(void)
{
	struct lkl_fpu *fpu;

	if (test_thread_flag(TIF_FPU_SAVED))
		lkl_fpu_load();
	fpu = take_over();
	move_state("xsave64", fpu);
	fpu->components |= XFRM_X87_SSE;
	return fpu;
}

/* Refuses what would make XRSTOR fault. Without `extended`, `area` is an FXSAVE image. */
bool lkl_fpu_restore_from(const void __user *area, bool extended)
{
	struct lkl_fpu *fpu = take_over();

	fpu->components = XFRM_X87_SSE;
	if (copy_from_user(fpu, area, extended ? lkl_fpu_size() : LEGACY_SIZE) ||
	    fpu->mxcsr & ~VALID_MXCSR || fpu->components & ~enclave_xfrm ||
	    memchr_inv(fpu->must_be_zero, 0, sizeof(fpu->must_be_zero))) {
		lkl_fpu_reset();
		return false;
	}
	return true;
}

bool irq_fpu_usable(void)
{
	return !this_cpu_read(kernel_uses_fpu);
}

void kernel_fpu_begin(void)
{
	unsigned long flags;

	local_irq_save(flags);
	WARN_ON_ONCE(!irq_fpu_usable());
	this_cpu_write(irq_flags, flags);
	this_cpu_write(kernel_uses_fpu, true);
	lkl_fpu_save();
	this_cpu_write(owner, NULL);
}

void kernel_fpu_end(void)
{
	this_cpu_write(kernel_uses_fpu, false);
	local_irq_restore(this_cpu_read(irq_flags));
}
