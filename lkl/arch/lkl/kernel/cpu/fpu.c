// SPDX-License-Identifier: GPL-2.0
/*
 * Saves and loads a program's vector and floating-point registers. They stay as they are during a
 * system call, are saved when they are needed for something else, and are loaded again only on
 * return.
 */
#include <linux/uaccess.h>
#include <enclave/report.h>
#include <asm/cpuid.h>
#include <asm/fpu/api.h>

#include "../internal.h"

#define XFRM_X87 0x01
#define XFRM_SSE 0x02
/* The masks and zmm16 to zmm31, which glibc's string functions leave in use. */
#define XFRM_AVX512_EXTRA 0xa0

#define CPUID_7_EBX_AVX512BW BIT(30)
#define CPUID_D_1_EAX_XINUSE BIT(2)

#define COMPONENT_MASKS 5
#define XMM_START 160
#define XMM_SIZE 256
#define LEGACY_SIZE offsetof(struct lkl_fpu, components)
#define HEADER_END offsetof(struct lkl_fpu, extended)
#define INITIAL_X87_CONTROL 0x037f
#define INITIAL_MXCSR 0x1f80
/*
 * With the exception flags already raised. Otherwise some of Intel's processors take a cycle longer
 * over vector multiplications of certain values, as in Poly1305.
 */
#define CONSTANT_TIME_MXCSR 0x1fbf
#define VALID_MXCSR 0xffff

static_assert(LEGACY_SIZE == 512 && HEADER_END == 576);

/* Whose state the registers hold, provided that its fpu_cpu names this CPU. */
static DEFINE_PER_CPU(struct task_struct *, owner);
/* The components that may differ from their initial state, while no program uses the registers. */
static DEFINE_PER_CPU(u32, dirty) = U32_MAX;
static DEFINE_PER_CPU(bool, kernel_uses_fpu);
static DEFINE_PER_CPU(unsigned long, irq_flags);

#define move_state(instruction, fpu) \
	asm volatile(instruction " %0" : "+m"(*(fpu)) : "a"((u32)enclave_xfrm), "d"(0))

/*
 * Between calls, most programs have only these components in use. Plain moves save and load them
 * several times faster than XSAVE and XRSTOR.
 */
static u32 movable __ro_after_init;

#define EACH_XMM(move) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" move "\n.endr\n"
#define EACH_MASK(move) ".irp n, 0,1,2,3,4,5,6,7\n" move "\n.endr\n"
#define EACH_HIGH_ZMM(move) \
	".irp n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" move "\n.endr\n"
#define move_registers(moves, fpu) asm volatile(moves : : "r"(fpu) : "memory")

static int __init choose_movable(void)
{
	u32 xsave[4], features[4];

	lkl_cpuid(0xd, 1, xsave);
	lkl_cpuid(7, 0, features);
	if (xsave[0] & CPUID_D_1_EAX_XINUSE)
		movable = XFRM_SSE | (features[1] & CPUID_7_EBX_AVX512BW ? XFRM_AVX512_EXTRA : 0);
	return 0;
}
arch_initcall(choose_movable);

static u32 components_in_use(void)
{
	u32 in_use = U32_MAX;

	if (movable)
		asm volatile("xgetbv" : "=a"(in_use) : "c"(1) : "rdx");
	return in_use & enclave_xfrm;
}

static void save_by_xsave(struct lkl_fpu *fpu)
{
	/* Not XSAVEOPT, which would trust an image that moves may have overwritten. */
	move_state("xsave64", fpu);
	/* Signals and exits leave x87 marked as in use. With all its registers empty, it is not. */
	if (fpu->control == INITIAL_X87_CONTROL && !fpu->status && !fpu->x87_rest[0])
		fpu->components &= ~XFRM_X87;
}

/* Kernel threads have the flag set for good. */
void lkl_fpu_save(void)
{
	struct thread_struct *thread = &current->thread;
	u32 in_use;

	if (test_thread_flag(TIF_FPU_SAVED))
		return;
	in_use = components_in_use();
	this_cpu_write(dirty, in_use);
	set_thread_flag(TIF_FPU_SAVED);
	if (in_use & ~movable) {
		save_by_xsave(&thread->fpu);
		thread->fpu_moved = 0;
		return;
	}
	/* These stay clear of the XSAVE header. */
	move_registers("stmxcsr 24(%0)\n" EACH_XMM("movaps %%xmm\\n, 160 + 16 * \\n(%0)"),
		       &thread->fpu);
	if (in_use & XFRM_AVX512_EXTRA)
		move_registers(EACH_MASK("kmovq %%k\\n, 576 + 8 * \\n(%0)")
				       EACH_HIGH_ZMM("vmovdqa64 %%zmm\\n, 64 * \\n(%0)"),
			       &thread->fpu);
	thread->fpu_moved = XFRM_SSE | (in_use & XFRM_AVX512_EXTRA ? XFRM_AVX512_EXTRA : 0);
}

static void load_by_moves(struct lkl_fpu *fpu, u32 components)
{
	static struct lkl_fpu initial = { .mxcsr = INITIAL_MXCSR };

	if (this_cpu_read(dirty) & ~components)
		move_state("xrstor64", &initial);
	move_registers("ldmxcsr 24(%0)\n" EACH_XMM("movaps 160 + 16 * \\n(%0), %%xmm\\n"), fpu);
	if (components & XFRM_AVX512_EXTRA)
		move_registers(EACH_MASK("kmovq 576 + 8 * \\n(%0), %%k\\n")
				       EACH_HIGH_ZMM("vmovdqa64 64 * \\n(%0), %%zmm\\n"),
			       fpu);
}

void lkl_fpu_load(void)
{
	struct thread_struct *thread = &current->thread;

	if (this_cpu_read(owner) != current || thread->fpu_cpu != smp_processor_id()) {
		if (thread->fpu_moved)
			load_by_moves(&thread->fpu, thread->fpu_moved);
		else
			move_state("xrstor64", &thread->fpu);
		this_cpu_write(owner, current);
		thread->fpu_cpu = smp_processor_id();
	}
	this_cpu_write(dirty, U32_MAX);
	clear_thread_flag(TIF_FPU_SAVED);
}

/* Makes thread.fpu the only copy, to be overwritten. */
static struct lkl_fpu *take_over(void)
{
	set_thread_flag(TIF_FPU_SAVED);
	current->thread.fpu_cpu = -1;
	current->thread.fpu_moved = 0;
	return &current->thread.fpu;
}

void lkl_fpu_reset(void)
{
	struct lkl_fpu *fpu = take_over();

	memset(fpu, 0, HEADER_END);
	fpu->mxcsr = INITIAL_MXCSR;
}

/* The state as an XSAVE image, with every component written out. */
struct lkl_fpu *lkl_fpu_snapshot(void)
{
	struct lkl_fpu *fpu;

	if (test_thread_flag(TIF_FPU_SAVED))
		lkl_fpu_load();
	fpu = take_over();
	move_state("xsave64", fpu);
	fpu->components |= XFRM_X87 | XFRM_SSE;
	return fpu;
}

/* Or else XRSTOR would fault. */
static bool is_valid(const struct lkl_fpu *fpu)
{
	return !(fpu->mxcsr & ~VALID_MXCSR) && !(fpu->components & ~enclave_xfrm) &&
	       !memchr_inv(fpu->must_be_zero, 0, sizeof(fpu->must_be_zero));
}

/* Without `extended`, `area` is an FXSAVE image. */
bool lkl_fpu_restore_from(const void __user *area, bool extended)
{
	struct lkl_fpu *fpu = take_over();

	fpu->components = XFRM_X87 | XFRM_SSE;
	if (copy_from_user(fpu, area, extended ? lkl_fpu_size() : LEGACY_SIZE) || !is_valid(fpu)) {
		lkl_fpu_reset();
		return false;
	}
	return true;
}

void lkl_fpu_read(struct task_struct *task, struct lkl_fpu *image)
{
	const struct thread_struct *thread = &task->thread;
	const u8 *from = (const u8 *)&thread->fpu;
	unsigned long saved, extended;
	u8 *to = (u8 *)image;
	unsigned int number;

	if (task == current)
		lkl_fpu_save();
	saved = thread->fpu_moved ?: thread->fpu.components;
	extended = saved & ~(XFRM_X87 | XFRM_SSE);
	/* What was not saved is in its initial state, whatever the memory holds. */
	memset(image, 0, sizeof(*image));
	image->control = INITIAL_X87_CONTROL;
	if (saved & XFRM_X87)
		memcpy(to, from, XMM_START);
	if (saved & XFRM_SSE)
		memcpy(to + XMM_START, from + XMM_START, XMM_SIZE);
	image->mxcsr = thread->fpu.mxcsr;
	image->mxcsr_mask = VALID_MXCSR;
	image->components = saved | XFRM_X87 | XFRM_SSE;
	for_each_set_bit(number, &extended, BITS_PER_LONG) {
		/* Where plain moves put the masks and the high registers. */
		unsigned int moved = number == COMPONENT_MASKS ? HEADER_END : 16 * 64;
		u32 layout[4];

		lkl_cpuid(0xd, number, layout);
		memcpy(to + layout[1], from + (thread->fpu_moved ? moved : layout[1]), layout[0]);
	}
}

int lkl_fpu_write(struct task_struct *task, const struct lkl_fpu *image)
{
	if (!is_valid(image))
		return -EINVAL;
	task->thread.fpu = *image;
	task->thread.fpu_moved = 0;
	task->thread.fpu_cpu = -1;
	return 0;
}

bool irq_fpu_usable(void)
{
	return !this_cpu_read(kernel_uses_fpu);
}

/* The program gets its own back with the rest of its state. Loading is slower than looking. */
static void use_constant_time_mxcsr(void)
{
	static const u32 wanted = CONSTANT_TIME_MXCSR;
	u32 mxcsr;

	asm volatile("stmxcsr %0" : "=m"(mxcsr));
	if (mxcsr != wanted)
		asm volatile("lfence; ldmxcsr %0; lfence" : : "m"(wanted));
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
	this_cpu_write(dirty, U32_MAX);
	use_constant_time_mxcsr();
}

void kernel_fpu_end(void)
{
	this_cpu_write(kernel_uses_fpu, false);
	local_irq_restore(this_cpu_read(irq_flags));
}
