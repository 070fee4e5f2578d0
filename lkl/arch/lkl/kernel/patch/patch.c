// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces a `syscall` instruction with a jump when it first traps, so that later calls stay inside
 * the enclave. asm/patch.h defines sites, windows and trampolines, patch_window.h has the shapes of
 * a patch, and records.h says whose it is.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>
#include <asm/code.h>
#include <asm/patch.h>
#include <asm/turn.h>
#include <asm/unistd.h>

#include "../internal.h"
#include "records.h"

/*
 * A miss is a branch into the middle of a window, which traps. A window with more of them gives way
 * to the site's next one.
 */
#define MAX_MISSES_PER_SECOND 32
#define BREAKPOINT_OPCODE 0xcc

enum sight {
	SEES_OTHER_CODE,
	SEES_ORIGINAL,
	SEES_PATCH,
	SEES_NOTHING
};

/* What the current process has where the jump goes. Interrupts are off. */
static enum sight look_at(const struct patch *patch)
{
	u8 code[JUMP_SIZE];

	if (copy_from_user_nofault(code, (void __user *)patch->window.start, sizeof(code)))
		return SEES_NOTHING;
	if (!memcmp(code, patch->jump, sizeof(code)) ||
	    (code[0] == ILLEGAL_OPCODE && READ_ONCE(patch->is_changing)))
		return SEES_PATCH;
	return memcmp(code, patch->original, sizeof(code)) ? SEES_OTHER_CODE : SEES_ORIGINAL;
}

/* Returns the patch whose trampoline regs->ip is now in. Or NULL, and whether one may have gone. */
static struct patch *redirect(struct pt_regs *regs, bool *may_have_gone)
{
	struct patch *patch;

	for (int next = 0; next < 2; next++) {
		for_each_patch_in_bucket(patch, regs->ip - SYSCALL_SIZE + next * WINDOW_REACH) {
			int offset = patch_trampoline_offset(&patch->window, regs->ip);
			enum sight sight = offset < 0 ? SEES_OTHER_CODE : look_at(patch);

			if (sight == SEES_PATCH) {
				regs->ip = patch->trampoline + offset;
				return patch;
			}
			*may_have_gone |= sight != SEES_OTHER_CODE;
		}
	}
	return NULL;
}

void lkl_patch_redirect(struct pt_regs *regs)
{
	redirect(regs, &(bool){ false });
}

void lkl_patch_unredirect(struct pt_regs *regs)
{
	struct patch *patch;

	guard(rcu)();
	patch = patch_with_trampoline_at(regs->ip);
	if (patch)
		regs->ip = patch_original_ip(&patch->window, regs->ip - patch->trampoline);
}

struct rewrite {
	struct mm_struct *mm;
	struct patch *patch;
	const u8 *old, *new;
};

/*
 * Nobody runs an instruction that is half written. While the bytes change, an illegal opcode stops
 * whoever reaches the window, and lkl_patch_trap() sends them through the trampoline.
 */
static void rewrite_bytes(void *argument)
{
	const struct rewrite *rewrite = argument;
	const struct patch_window *window = &rewrite->patch->window;
	u8 *code = (u8 *)window->start;
	/* The offset of a second instruction that starts under the jump. */
	int second = window->start == window->site ? SYSCALL_SIZE : 0;

	if (memcmp(code, rewrite->old, JUMP_SIZE))
		return;
	smp_store_mb(rewrite->patch->is_changing, true);
	WRITE_ONCE(code[0], ILLEGAL_OPCODE);
	WRITE_ONCE(code[second], ILLEGAL_OPCODE);
	lkl_interrupt_process(rewrite->mm);
	for (int i = 1; i < JUMP_SIZE; i++)
		if (i != second)
			WRITE_ONCE(code[i], rewrite->new[i]);
	lkl_interrupt_process(rewrite->mm);
	WRITE_ONCE(code[second], rewrite->new[second]);
	WRITE_ONCE(code[0], rewrite->new[0]);
	/* Whoever has read an illegal opcode must still know why. */
	lkl_interrupt_process(rewrite->mm);
	WRITE_ONCE(rewrite->patch->is_changing, false);
}

/* Does nothing unless the code is as `old` says. */
static void rewrite(struct vm_area_struct *vma, struct patch *patch, const u8 *old, const u8 *new)
{
	u8 code[JUMP_SIZE];

	if (patch->trampoline && !lkl_read_code(vma, patch->window.start, code, sizeof(code)) &&
	    !memcmp(code, old, sizeof(code)))
		lkl_change_code(vma, patch->window.start, rewrite_bytes,
				&(struct rewrite){ vma->vm_mm, patch, old, new });
}

static bool overlaps(const struct patch *patch, unsigned long start, unsigned long end)
{
	return patch->window.start < end && start < patch->window.end;
}

/* Pages are evicted one by one, and must not take half a jump along. */
static bool is_usable(struct patched_code *code, const struct patch_window *window)
{
	struct patch *patch;

	list_for_each_entry(patch, &code->patches, link)
		if (!patch->is_retired && overlaps(patch, window->start, window->end))
			return false;
	return offset_in_page(window->start) <= PAGE_SIZE - JUMP_SIZE;
}

/* The code around a site, as it would be without patches. */
struct surroundings {
	unsigned long start, end;
	u8 bytes[JUMP_SIZE + PATCH_BEFORE_SIZE + PATCH_AFTER_SIZE + JUMP_SIZE];
};

static u8 *code_at(struct surroundings *around, unsigned long address)
{
	return around->bytes + (address - around->start);
}

static bool read_unpatched(struct vm_area_struct *vma, struct patched_code *code,
			   unsigned long site, struct surroundings *around)
{
	struct patch *patch;

	around->start = max(vma->vm_start, site - PATCH_BEFORE_SIZE - JUMP_SIZE);
	around->end = min(vma->vm_end, site + PATCH_AFTER_SIZE + JUMP_SIZE);
	if (lkl_read_code(vma, around->start, around->bytes, around->end - around->start))
		return false;
	list_for_each_entry(patch, &code->patches, link) {
		unsigned long at = patch->window.start;

		if (patch->trampoline && at >= around->start && at + JUMP_SIZE <= around->end &&
		    !memcmp(code_at(around, at), patch->jump, JUMP_SIZE))
			memcpy(code_at(around, at), patch->original, JUMP_SIZE);
	}
	return true;
}

/* Uses the first window from `choice` on that can be had, or records that there is none. */
static struct patch *make_patch(struct patched_code *code, unsigned long site, int choice,
				struct surroundings *around)
{
	struct patch_window windows[PATCH_MAX_WINDOWS];
	struct patch *patch = new_patch(code);
	int count =
		patch_choose_windows(site, code_at(around, site), site - around->start,
				     min_t(size_t, around->end - site, PATCH_AFTER_SIZE), windows);

	if (!patch)
		return NULL;
	patch->window = (struct patch_window){ site, site, site + SYSCALL_SIZE };
	for (; choice < count && !patch->trampoline; choice++) {
		if (is_usable(code, &windows[choice]))
			patch->trampoline = place_trampoline(code, &windows[choice]);
		if (!patch->trampoline)
			continue;
		patch->window = windows[choice];
		patch->choice = choice;
		patch->is_last_resort = choice == count - 1 && patch->window.start != site;
		patch_assemble(&patch->window, code_at(around, site), patch->trampoline,
			       patch->jump, (u8 *)patch->trampoline);
	}
	memcpy(patch->original, code_at(around, patch->window.start),
	       patch->window.end - patch->window.start);
	/* Before the code changes, so that whoever traps on the change finds the record. */
	add_patch(code, patch);
	return patch;
}

static struct patch *find_by_site(struct patched_code *code, unsigned long site)
{
	struct patch *patch;

	list_for_each_entry(patch, &code->patches, link)
		if (patch->window.site == site && !patch->is_retired)
			return patch;
	return NULL;
}

/* The program may have changed its code, or split its mapping. */
static bool still_fits(const struct patch *patch, struct surroundings *around)
{
	const struct patch_window *window = &patch->window;

	return window->start >= around->start && window->end <= around->end &&
	       !memcmp(code_at(around, window->start), patch->original,
		       window->end - window->start);
}

/*
 * Unwinders find a signal's frame by the unwinding tables of glibc's restorer, and Go needs none.
 * Other restorers have no tables, and are known by their very bytes.
 */
static bool is_restorer_with_tables(struct surroundings *around, unsigned long site)
{
	static const u8 glibc[] = "\x00\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05\x0f\x1f";
	const size_t before = 8;
	const u8 *after = code_at(around, site + SYSCALL_SIZE);

	if (site - before < around->start || site + SYSCALL_SIZE + 2 > around->end)
		return false;
	/* glibc's has padding on both sides, and Go's is followed by a breakpoint. */
	return !memcmp(code_at(around, site - before), glibc, sizeof(glibc) - 1) ||
	       after[0] == 0xcc || (after[0] == 0xcd && after[1] == 3);
}

static void patch_site(struct vm_area_struct *vma, struct patched_code *code, unsigned long site,
		       int choice, bool is_restorer)
{
	struct patch *patch = find_by_site(code, site);
	struct surroundings around;

	if ((patch && !patch->trampoline) || !read_unpatched(vma, code, site, &around))
		return;
	/* A breakpoint would mislead the decoder, or end up in the trampoline. */
	if (current->ptrace && memchr(around.bytes, BREAKPOINT_OPCODE, around.end - around.start))
		return;
	if (patch && !still_fits(patch, &around)) {
		patch->is_retired = true;
		patch = NULL;
	}
	if (is_restorer && !is_restorer_with_tables(&around, site))
		choice = PATCH_MAX_WINDOWS;
	patch = patch ?: make_patch(code, site, choice, &around);
	if (patch)
		rewrite(vma, patch, patch->original, patch->jump);
}

/* A private copy of a file, which the program changes only by asking. */
static bool is_patchable(const struct vm_area_struct *vma)
{
	return vma->vm_file && (vma->vm_flags & (VM_EXEC | VM_WRITE | VM_MAYSHARE)) == VM_EXEC;
}

/* With `missed`, that patch of the site gives way to the next. */
static void patch_if_mapped(unsigned long site, bool is_restorer, const struct patch *missed)
{
	struct mm_struct *mm = current->mm;
	struct patched_code *code = NULL;
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(mm))
		return;
	vma = vma_lookup(mm, site);
	if (vma && is_patchable(vma) && site + SYSCALL_SIZE <= vma->vm_end)
		code = patched_code_of(vma, true);
	if (code && !mutex_lock_killable(&code->lock)) {
		struct patch *patch;
		int choice = 0;

		list_for_each_entry(patch, &code->patches, link) {
			if (patch != missed || patch->window.start < vma->vm_start)
				continue;
			rewrite(vma, patch, patch->jump, patch->original);
			patch->is_retired = true;
			choice = patch->choice + 1;
		}
		patch_site(vma, code, site, choice, is_restorer);
		mutex_unlock(&code->lock);
	}
	mmap_read_unlock(mm);
}

void lkl_patch_site(struct pt_regs *regs)
{
	patch_if_mapped(regs->ip, (int)regs->ax == __NR_rt_sigreturn, NULL);
}

/* The count is a heuristic, so races on it do not matter. */
static bool misses_too_often(struct patch *patch)
{
	if (!patch->misses || time_after(jiffies, patch->first_miss_time + HZ)) {
		patch->first_miss_time = jiffies;
		patch->misses = 0;
	}
	return ++patch->misses > MAX_MISSES_PER_SECOND;
}

bool lkl_patch_trap(struct pt_regs *regs, bool is_syscall)
{
	unsigned long ip = regs->ip, site;
	bool may_have_gone = false;
	struct patch *patch;

	/* The caller read the opcode first. Pairs with rewrite_bytes(). */
	smp_rmb();
	patch = redirect(regs, &may_have_gone);
	/* No instruction of a window is illegal, so it was the patch that trapped. */
	if (!patch)
		return may_have_gone && !is_syscall;
	site = patch->window.site;
	if (ip == site)
		current->thread.trapped_syscalls++;
	if (ip != patch->window.start && !patch->is_last_resort && misses_too_often(patch)) {
		local_irq_enable();
		patch_if_mapped(site, false, patch);
		local_irq_disable();
	}
	return true;
}

static void restore_code(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	struct patched_code *code = is_patchable(vma) ? patched_code_of(vma, false) : NULL;
	struct patch *patch;

	if (!code)
		return;

	guard(mutex)(&code->lock);
	list_for_each_entry(patch, &code->patches, link) {
		/* The jump may be in the part that stays. */
		struct vm_area_struct *holder = vma_lookup(vma->vm_mm, patch->window.start);

		if (!overlaps(patch, start, end))
			continue;
		if (holder && is_patchable(holder))
			rewrite(holder, patch, patch->jump, patch->original);
		/* The site may get a window once its code has changed. */
		patch->is_retired |= !patch->trampoline;
	}
}

/* A debugger keeps the byte that its breakpoint replaces, and must not put back part of a jump. */
static void conceal_patches(struct vm_area_struct *vma, unsigned long address, u8 *page)
{
	struct patched_code *code = is_patchable(vma) ? patched_code_of(vma, false) : NULL;
	struct patch *patch;

	if (!code)
		return;

	guard(mutex)(&code->lock);
	list_for_each_entry(patch, &code->patches, link) {
		u8 *bytes = page + offset_in_page(patch->window.start);

		if (patch->trampoline && (patch->window.start & PAGE_MASK) == address &&
		    (!memcmp(bytes, patch->jump, JUMP_SIZE) || *bytes == ILLEGAL_OPCODE))
			memcpy(bytes, patch->original, JUMP_SIZE);
	}
}

static int __init watch_code(void)
{
	static struct lkl_code_watcher watcher = {
		.restore = restore_code,
		.conceal = conceal_patches,
		.free_records = free_patched_code,
	};

	lkl_watch_code(&watcher);
	return 0;
}
early_initcall(watch_code);
