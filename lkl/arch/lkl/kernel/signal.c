// SPDX-License-Identifier: GPL-2.0
/*
 * Delivers signals to a program's handlers and returns from them, with the stack frames of x86-64.
 */
#include <linux/entry-common.h>
#include <linux/signal.h>
#include <linux/syscalls.h>
#include <linux/uaccess.h>
#include <asm/cpuid.h>
#include <asm/debug.h>
#include <asm/elf.h>
#include <asm/patch.h>
#include <asm/processor-flags.h>
#include <asm/syscall.h>
#include <asm/ucontext.h>

#include "internal.h"
#include "resume.h"

#define RED_ZONE 128

struct signal_frame {
	void __user *return_address;
	struct ucontext context;
	struct siginfo info;
};

#define COPY_REGISTERS(to, from)         \
	do {                             \
		(to)->r8 = (from)->r8;   \
		(to)->r9 = (from)->r9;   \
		(to)->r10 = (from)->r10; \
		(to)->r11 = (from)->r11; \
		(to)->r12 = (from)->r12; \
		(to)->r13 = (from)->r13; \
		(to)->r14 = (from)->r14; \
		(to)->r15 = (from)->r15; \
		(to)->di = (from)->di;   \
		(to)->si = (from)->si;   \
		(to)->bp = (from)->bp;   \
		(to)->bx = (from)->bx;   \
		(to)->dx = (from)->dx;   \
		(to)->ax = (from)->ax;   \
		(to)->cx = (from)->cx;   \
		(to)->sp = (from)->sp;   \
		(to)->ip = (from)->ip;   \
	} while (0)

static bool write_fpu(void __user *area)
{
	unsigned int size = lkl_fpu_size();
	struct lkl_fpu *fpu = lkl_fpu_snapshot();
	struct _fpx_sw_bytes layout = {
		.magic1 = FP_XSTATE_MAGIC1,
		.extended_size = size + FP_XSTATE_MAGIC2_SIZE,
		.xfeatures = lkl_xfrm(),
		.xstate_size = size,
	};

	memcpy(fpu->software, &layout, sizeof(fpu->software));
	return !copy_to_user(area, fpu, size) &&
	       !put_user(FP_XSTATE_MAGIC2, (u32 __user *)(area + size));
}

static bool read_fpu(const void __user *area)
{
	u32 magic;

	if (!area) {
		lkl_fpu_reset();
		return true;
	}
	return !get_user(magic, (u32 __user *)(area + offsetof(struct lkl_fpu, software))) &&
	       lkl_fpu_restore_from(area, magic == FP_XSTATE_MAGIC1);
}

/* With the worst of push_frame()'s alignments. */
unsigned long lkl_signal_frame_size(void)
{
	return round_up(lkl_fpu_size() + FP_XSTATE_MAGIC2_SIZE, 16) + 64 +
	       round_up(sizeof(struct signal_frame), 16) + 16;
}

static bool push_frame(struct ksignal *signal, struct pt_regs *regs)
{
	unsigned long top = sigsp(regs->sp - RED_ZONE, signal);
	bool on_alternate_stack = top != regs->sp - RED_ZONE || on_sig_stack(regs->sp);
	unsigned long fpu = round_down(top - lkl_fpu_size() - FP_XSTATE_MAGIC2_SIZE, 64);
	/* As after a call: 8 bytes short of a multiple of 16. */
	unsigned long sp = round_down(fpu - sizeof(struct signal_frame), 16) - 8;
	struct signal_frame __user *frame = (void __user *)sp;
	struct ucontext context = {
		.uc_flags = UC_FP_XSTATE | UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS,
		.uc_sigmask = *sigmask_to_save(),
		.uc_mcontext = {
			.flags = regs->flags,
			.cs = USER_CS,
			.ss = USER_SS,
			.err = current->thread.error_code,
			.trapno = current->thread.vector,
			.oldmask = sigmask_to_save()->sig[0],
			.cr2 = current->thread.address,
			.fpstate = fpu,
		},
	};

	if (!(signal->ka.sa.sa_flags & SA_RESTORER) ||
	    (on_alternate_stack && !__on_sig_stack(sp)) ||
	    !can_resume_at((unsigned long)signal->ka.sa.sa_handler))
		return false;
	COPY_REGISTERS(&context.uc_mcontext, regs);
	if (!write_fpu((void __user *)fpu) ||
	    put_user((void __user *)signal->ka.sa.sa_restorer, &frame->return_address) ||
	    copy_to_user(&frame->context, &context, sizeof(context)) ||
	    __save_altstack(&frame->context.uc_stack, regs->sp) ||
	    copy_siginfo_to_user(&frame->info, &signal->info))
		return false;

	regs->di = signal->sig;
	regs->si = (unsigned long)&frame->info;
	regs->dx = (unsigned long)&frame->context;
	regs->ax = 0;
	regs->sp = sp;
	regs->ip = (unsigned long)signal->ka.sa.sa_handler;
	regs->flags &= ~X86_EFLAGS_DF;
	lkl_fpu_reset();
	return true;
}

SYSCALL_DEFINE0(rt_sigreturn)
{
	struct pt_regs *regs = current_pt_regs();
	/* The handler's return has popped the frame's first word. */
	struct signal_frame __user *frame = (void __user *)(regs->sp - sizeof(long));
	struct ucontext context;

	current->restart_block.fn = do_no_restart_syscall;
	if (copy_from_user(&context, &frame->context, sizeof(context)))
		goto bad_frame;
	set_current_blocked(&context.uc_sigmask);
	COPY_REGISTERS(regs, &context.uc_mcontext);
	regs->flags =
		(regs->flags & ~RESTORED_FLAGS) | (context.uc_mcontext.flags & RESTORED_FLAGS);
	regs->orig_ax = -1;
	if (!read_fpu((void __user *)context.uc_mcontext.fpstate) ||
	    restore_altstack(&frame->context.uc_stack) || !can_resume_at(regs->ip))
		goto bad_frame;
	return regs->ax;

bad_frame:
	force_sig(SIGSEGV);
	return 0;
}

/* `action` is that of the handler about to run, or NULL. */
static void restart_or_interrupt(struct pt_regs *regs, const struct sigaction *action)
{
	long error = syscall_get_error(current, regs);

	if (syscall_get_nr(current, regs) == -1)
		return;
	switch (error) {
	case -ERESTARTSYS:
		if (action && !(action->sa_flags & SA_RESTART))
			goto interrupt;
		break;
	case -ERESTARTNOHAND:
	case -ERESTART_RESTARTBLOCK:
		if (action)
			goto interrupt;
		break;
	case -ERESTARTNOINTR:
		break;
	default:
		return;
	}
	regs->ax = error == -ERESTART_RESTARTBLOCK ? __NR_restart_syscall : regs->orig_ax;
	/* To the `syscall` instruction, or to the short jump of abi/call.h. */
	regs->ip -= 2;
	return;

interrupt:
	regs->ax = -EINTR;
}

void arch_do_signal_or_restart(struct pt_regs *regs)
{
	struct ksignal signal;

	if (!get_signal(&signal)) {
		restart_or_interrupt(regs, NULL);
		restore_saved_sigmask();
		return;
	}
	lkl_observe(signal, &signal.info);
	restart_or_interrupt(regs, &signal.ka.sa);
	lkl_patch_unredirect(regs);
	signal_setup_done(!push_frame(&signal, regs), &signal, test_thread_flag(TIF_SINGLESTEP));
}
