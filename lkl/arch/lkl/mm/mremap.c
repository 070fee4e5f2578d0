// SPDX-License-Identifier: GPL-2.0
/* Resizing and moving mappings. Pages cannot change their address, so a move copies them. */
#include <linux/mman.h>
#include <linux/sched/signal.h>
#include <linux/syscalls.h>
#include <asm/patch.h>

#include "internal.h"

/* Maps [start, end), which is claimed and empty, as a continuation of `vma` from `from` on. */
static struct vm_area_struct *map_like(struct vm_area_struct *vma, unsigned long from,
				       unsigned long start, unsigned long end)
{
	struct vm_area_struct *copy = duplicate_vma(vma);

	if (!copy) {
		space_release(vma->vm_mm, start, end);
		return NULL;
	}
	copy->vm_pgoff += PHYS_PFN(from - vma->vm_start);
	copy->vm_start = start;
	copy->vm_end = end;
	store_vma(copy);
	return copy;
}

static bool grow_in_place(struct vm_area_struct *vma, unsigned long old_end, unsigned long new_end)
{
	struct mm_struct *mm = vma->vm_mm;
	MA_STATE(cursor, &mm->mm_mt, vma->vm_start, new_end - 1);

	if (old_end != vma->vm_end || find_vma_intersection(mm, old_end, new_end) ||
	    !space_claim(mm, old_end, new_end))
		return false;
	vma->vm_end = new_end;
	mas_store_gfp(&cursor, vma, GFP_KERNEL | __GFP_NOFAIL);
	mm->total_vm += PHYS_PFN(new_end - old_end);
	return true;
}

/* Frees as it goes, so that a move needs little more memory. It fails only for a dying task. */
static int move_pages(struct vm_area_struct *target, unsigned long start, unsigned long end)
{
	unsigned long from, to;

	if (!vma_is_accessible(target))
		change_permissions(start, end, 0, PAGES_READ);
	for_each_committed_run(from, to, start, end) {
		unsigned long at = target->vm_start + (from - start);

		to = min(to, from + MAX_ZERO_RUN);
		if (commit_run(target, at, at + (to - from), (void *)from))
			return -ENOMEM;
		decommit(target->vm_mm, from, to);
	}
	return 0;
}

/* `target` is claimed and empty. */
static unsigned long move(struct mm_struct *mm, unsigned long start, unsigned long old_size,
			  unsigned long target, unsigned long new_size, bool keep_old)
{
	struct vm_area_struct *copy =
		map_like(vma_lookup(mm, start), start, target, target + new_size);
	int error;

	if (!copy)
		return -ENOMEM;
	lkl_patch_forget(vma_lookup(mm, start), start, start + old_size);
	error = move_pages(copy, start, start + min(old_size, new_size));
	if (!keep_old)
		do_munmap(mm, start, old_size, NULL);
	return error ?: target;
}

static unsigned long remap(struct mm_struct *mm, unsigned long start, unsigned long old_size,
			   unsigned long new_size, unsigned long flags, unsigned long target)
{
	struct vm_area_struct *vma = vma_lookup(mm, start);
	bool must_move = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP);
	int error;

	if (!vma)
		return -EFAULT;
	if (!must_move && new_size <= old_size)
		return new_size == old_size					  ? start :
		       do_munmap(mm, start + new_size, old_size - new_size, NULL) ?:
										    start;
	if (old_size > vma->vm_end - start || is_direct(vma))
		return -EFAULT;
	if (new_size > old_size &&
	    mm->total_vm + PHYS_PFN(new_size - old_size) > PHYS_PFN(rlimit(RLIMIT_AS)))
		return -ENOMEM;
	if (!must_move && grow_in_place(vma, start + old_size, start + new_size))
		return start;
	if (!(flags & MREMAP_MAYMOVE))
		return -ENOMEM;

	/* I/O in flight would land in the old pages. */
	error = wait_until_unpinned(start, start + old_size) ?:
			split_vmas(mm, start, start + old_size);
	if (error)
		return error;
	if (flags & MREMAP_FIXED) {
		if (!PAGE_ALIGNED(target) ||
		    (target < start + old_size && start < target + new_size))
			return -EINVAL;
		error = claim_and_clear(mm, target, target + new_size);
		if (error)
			return error;
	} else if (!(target = space_allocate(mm, new_size, PLACE_TO_GROW))) {
		return -ENOMEM;
	}
	return move(mm, start, old_size, target, new_size, flags & MREMAP_DONTUNMAP);
}

SYSCALL_DEFINE5(mremap, unsigned long, start, unsigned long, old_size, unsigned long, new_size,
		unsigned long, flags, unsigned long, target)
{
	struct mm_struct *mm = current->mm;
	unsigned long result;

	old_size = PAGE_ALIGN(old_size);
	new_size = PAGE_ALIGN(new_size);
	/* An old size of 0 asks for a second address for the same pages. */
	if (flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP) ||
	    (flags && !(flags & MREMAP_MAYMOVE)) ||
	    (flags & MREMAP_DONTUNMAP && old_size != new_size) || !PAGE_ALIGNED(start) ||
	    !old_size || !new_size)
		return -EINVAL;
	if (new_size > TASK_SIZE)
		return -ENOMEM;
	if (mmap_write_lock_killable(mm))
		return -EINTR;
	result = remap(mm, start, old_size, new_size, flags, target);
	mmap_write_unlock(mm);
	return result;
}
