// SPDX-License-Identifier: GPL-2.0
/* Shows a task's registers to its tracer and to a core dump, as x86-64 lays them out. */
#include <linux/elf.h>
#include <linux/ptrace.h>
#include <linux/regset.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <asm/cpuid.h>
#include <asm/patch.h>
#include <asm/prctl.h>

#include "../internal.h"
#include "../resume.h"

#define PTRACE_GETREGS 12
#define PTRACE_SETREGS 13
#define PTRACE_GETFPREGS 14
#define PTRACE_SETFPREGS 15
#define PTRACE_ARCH_PRCTL 30

/* In struct user, which PTRACE_PEEKUSER reads. */
#define USER_DEBUG_REGISTERS 848
#define USER_DEBUG_STATUS (USER_DEBUG_REGISTERS + 6 * sizeof(long))
#define USER_DEBUG_END (USER_DEBUG_REGISTERS + 8 * sizeof(long))
#define USER_SIZE 928

/* struct user_regs_struct. It starts as struct pt_regs does. */
struct general {
	unsigned long up_to_orig_ax[offsetof(struct pt_regs, ip) / sizeof(long)];
	unsigned long ip, cs, flags, sp, ss, fs_base, gs_base, ds, es, fs, gs;
};

static_assert(sizeof(struct general) == sizeof(elf_gregset_t));

enum {
	REGSET_GENERAL,
	REGSET_FXSAVE,
	REGSET_XSAVE,
	REGSET_COUNT
};

static struct general read_general(struct task_struct *task)
{
	struct pt_regs regs = *task_pt_regs(task);
	struct general general = {
		.cs = USER_CS,
		.flags = regs.flags,
		.sp = regs.sp,
		.ss = USER_SS,
		.fs_base = task->thread.fs_base,
	};

	if (task == current)
		asm volatile("rdfsbase %0" : "=r"(general.fs_base));
	lkl_patch_unredirect(&regs);
	memcpy(general.up_to_orig_ax, &regs, sizeof(general.up_to_orig_ax));
	general.ip = regs.ip;
	return general;
}

/* GS leads to the kernel, and an enclave cannot load a selector. */
static int write_general(struct task_struct *task, const struct general *general)
{
	struct pt_regs *regs = task_pt_regs(task);

	if (!can_resume_at(general->ip) || general->fs_base >= TASK_SIZE || general->gs_base ||
	    (u16)general->cs != USER_CS || (u16)general->ss != USER_SS)
		return -EIO;
	memcpy(regs, general->up_to_orig_ax, sizeof(general->up_to_orig_ax));
	regs->ip = general->ip;
	regs->sp = general->sp;
	set_mask_bits(&regs->flags, RESTORED_FLAGS, general->flags & RESTORED_FLAGS);
	task->thread.fs_base = general->fs_base;
	return 0;
}

static int get_general(struct task_struct *task, const struct user_regset *set, struct membuf to)
{
	struct general general = read_general(task);

	return membuf_write(&to, &general, sizeof(general));
}

static int set_general(struct task_struct *task, const struct user_regset *set, unsigned int start,
		       unsigned int size, const void *from, const void __user *from_user)
{
	struct general general = read_general(task);

	return user_regset_copyin(&start, &size, &from, &from_user, &general, 0, sizeof(general)) ?:
		       write_general(task, &general);
}

static int get_vectors(struct task_struct *task, const struct user_regset *set, struct membuf to)
{
	struct lkl_fpu *image __free(kfree) = kmalloc(sizeof(*image), GFP_KERNEL);
	u64 components = lkl_xfrm();

	if (!image)
		return -ENOMEM;
	lkl_fpu_read(task, image);
	/* Debuggers look here for XCR0. */
	if (set->core_note_type == NT_X86_XSTATE)
		memcpy(image->software, &components, sizeof(components));
	return membuf_write(&to, image, set->n * set->size);
}

static int set_vectors(struct task_struct *task, const struct user_regset *set, unsigned int start,
		       unsigned int size, const void *from, const void __user *from_user)
{
	struct lkl_fpu *image __free(kfree) = kmalloc(sizeof(*image), GFP_KERNEL);

	if (!image)
		return -ENOMEM;
	if (start || size != set->n * set->size)
		return -EINVAL;
	lkl_fpu_read(task, image);
	return user_regset_copyin(&start, &size, &from, &from_user, image, 0, -1) ?:
		       lkl_fpu_write(task, image);
}

#define REGSET(note, bytes, getter, setter)                                                \
	{                                                                                  \
		.core_note_type = note, .n = (bytes) / sizeof(long), .size = sizeof(long), \
		.align = sizeof(long), .regset_get = getter, .set = setter                 \
	}

static struct user_regset regsets[REGSET_COUNT] __ro_after_init = {
	[REGSET_GENERAL] = REGSET(NT_PRSTATUS, sizeof(struct general), get_general, set_general),
	[REGSET_FXSAVE] = REGSET(NT_PRFPREG, sizeof(elf_fpregset_t), get_vectors, set_vectors),
	[REGSET_XSAVE] = REGSET(NT_X86_XSTATE, 0, get_vectors, set_vectors),
};

static int __init size_xsave_regset(void)
{
	regsets[REGSET_XSAVE].n = lkl_fpu_size() / sizeof(long);
	return 0;
}
arch_initcall(size_xsave_regset);

static const struct user_regset_view view = {
	.name = "x86_64",
	.e_machine = EM_X86_64,
	.regsets = regsets,
	.n = REGSET_COUNT,
};

const struct user_regset_view *task_user_regset_view(struct task_struct *task)
{
	return &view;
}

static int peek(struct task_struct *task, unsigned long offset, unsigned long __user *to)
{
	struct general general = read_general(task);
	unsigned long value = 0;

	if (offset % sizeof(long) || offset >= USER_SIZE)
		return -EIO;
	if (offset < sizeof(general))
		memcpy(&value, (u8 *)&general + offset, sizeof(value));
	return put_user(value, to);
}

static int poke(struct task_struct *task, unsigned long offset, unsigned long value)
{
	struct general general = read_general(task);

	if (offset % sizeof(long))
		return -EIO;
	/* The debug registers do not work in an enclave. They may be cleared, and stay so. */
	if (offset >= USER_DEBUG_REGISTERS && offset < USER_DEBUG_END)
		return value && offset != USER_DEBUG_STATUS ? -ENOSPC : 0;
	if (offset >= sizeof(general))
		return -EIO;
	memcpy((u8 *)&general + offset, &value, sizeof(value));
	return write_general(task, &general);
}

static int access_base(struct task_struct *task, int option, unsigned long argument)
{
	switch (option) {
	case ARCH_GET_FS:
		return peek(task, offsetof(struct general, fs_base), (void __user *)argument);
	case ARCH_GET_GS:
		return peek(task, offsetof(struct general, gs_base), (void __user *)argument);
	case ARCH_SET_FS:
		return poke(task, offsetof(struct general, fs_base), argument) ? -EPERM : 0;
	case ARCH_SET_GS:
		return -EPERM;
	default:
		return -EINVAL;
	}
}

long arch_ptrace(struct task_struct *task, long request, unsigned long address, unsigned long data)
{
	void __user *buffer = (void __user *)data;

	switch (request) {
	case PTRACE_PEEKUSR:
		return peek(task, address, buffer);
	case PTRACE_POKEUSR:
		return poke(task, address, data);
	case PTRACE_GETREGS:
		return copy_regset_to_user(task, &view, REGSET_GENERAL, 0, sizeof(struct general),
					   buffer);
	case PTRACE_SETREGS:
		return copy_regset_from_user(task, &view, REGSET_GENERAL, 0, sizeof(struct general),
					     buffer);
	case PTRACE_GETFPREGS:
		return copy_regset_to_user(task, &view, REGSET_FXSAVE, 0, sizeof(elf_fpregset_t),
					   buffer);
	case PTRACE_SETFPREGS:
		return copy_regset_from_user(task, &view, REGSET_FXSAVE, 0, sizeof(elf_fpregset_t),
					     buffer);
	case PTRACE_ARCH_PRCTL:
		return access_base(task, data, address);
	default:
		return ptrace_request(task, request, address, data);
	}
}

/* The task goes on in the program's own code, where it meets the breakpoints set meanwhile. */
void lkl_ptrace_stop(void)
{
	lkl_patch_unredirect(current_pt_regs());
}

void ptrace_disable(struct task_struct *task)
{
	user_disable_single_step(task);
}
