// SPDX-License-Identifier: GPL-2.0
/* Resizing and moving mappings. Pages cannot change their address, so a move copies them. */
#include <linux/file.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/syscalls.h>
#include <asm/patch.h>

#include "internal.h"
#include "sgx1.h"

/* Maps [start, end), which is claimed and empty, as a continuation of `vma` from `from` on. */
static struct vm_area_struct *map_like(struct vm_area_struct *vma, unsigned long from,
				       unsigned long start, unsigned long end)
{
	struct vm_area_struct *copy = duplicate_vma(vma);

	if (!copy) {
		space_leave(vma->vm_mm, start, end, NULL);
		return NULL;
	}
	copy->vm_pgoff += PHYS_PFN(from - vma->vm_start);
	copy->vm_start = start;
	copy->vm_end = end;
	store_vma(copy);
	return copy;
}

/* Maps the file of a shared mapping from the page at `from` on, after it has unmapped so much. */
static unsigned long map_file_like(struct vm_area_struct *vma, unsigned long from,
				   unsigned long target, unsigned long size, unsigned long fixed,
				   unsigned long unmap_size)
{
	struct file *file = get_file(vma->vm_file);
	unsigned long first = linear_page_index(vma, from), unused;
	/* PROT_READ, PROT_WRITE and PROT_EXEC are the same bits. */
	unsigned long prot = vma->vm_flags & VM_ACCESS_FLAGS;

	if (unmap_size)
		do_munmap(vma->vm_mm, from, unmap_size, NULL);
	target = do_mmap(file, target, size, prot, MAP_SHARED | fixed, 0, first, &unused, NULL);
	fput(file);
	return target;
}

static bool grow_in_place(struct vm_area_struct *vma, unsigned long old_end, unsigned long new_end)
{
	struct mm_struct *mm = vma->vm_mm;

	if (old_end != vma->vm_end || find_vma_intersection(mm, old_end, new_end))
		return false;
	if (is_shared_file(vma)) {
		if (map_file_like(vma, old_end, old_end, new_end - old_end, MAP_FIXED_NOREPLACE,
				  0) != old_end)
			return false;
		destroy_vma(vma_lookup(mm, old_end));
		mm->map_count--;
	} else if (space_claim_free(owner_of(vma), old_end, new_end)) {
		mm->total_vm += PHYS_PFN(new_end - old_end);
	} else {
		return false;
	}
	vma->vm_end = new_end;
	store_range(mm, vma->vm_start, new_end, vma);
	return true;
}

/* Frees as it goes, so that a move needs little more memory. It fails only for a dying task. */
static int move_pages(struct vm_area_struct *target, unsigned long start, unsigned long end)
{
	unsigned long from, to;

	if (!enforced_permissions(target))
		change_permissions(start, end, 0, PAGES_READ);
	for_each_committed_run(from, to, start, end) {
		unsigned long at = target->vm_start + (from - start);

		to = min(to, from + MAX_ZERO_RUN);
		if (commit_run(target, at, at + (to - from), (void *)from))
			return -ENOMEM;
		if (!is_shared(target))
			discard_private(target->vm_mm, from, to);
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
	void *owner;
	int error;

	if (!vma)
		return -EFAULT;
	owner = owner_of(vma);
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
	/* Those who share a page know it by its address. */
	if (!(flags & MREMAP_MAYMOVE) ||
	    (is_shared(vma) && !space_is_exclusive(start, start + old_size)))
		return -ENOMEM;
	if (is_shared_file(vma))
		return aliases(vma) || flags & MREMAP_DONTUNMAP ?
			       -ENOMEM :
			       map_file_like(vma, start, target, new_size,
					     flags & MREMAP_FIXED ? MAP_FIXED : 0, old_size);

	/* I/O in flight would land in the old pages. */
	error = wait_until_unpinned(start, start + old_size, PIN_PATIENCE) ?:
			split_vmas(mm, start, start + old_size);
	if (error)
		return error;
	if (flags & MREMAP_FIXED) {
		if (!PAGE_ALIGNED(target) ||
		    (target < start + old_size && start < target + new_size))
			return -EINVAL;
		error = clear_range(mm, target, target + new_size);
		if (error || !space_claim_free(owner, target, target + new_size))
			return error ?: -ENOMEM;
	} else if (!(target = space_allocate(owner, new_size, PLACE_TO_GROW))) {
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
	result = lkl_hold_turn(mm);
	if (!result) {
		result = remap(mm, start, old_size, new_size, flags, target);
		if (!IS_ERR_VALUE(result)) {
			sgx1_refill(mm, result, result + new_size);
			sgx1_refill(mm, start, start + (flags & MREMAP_DONTUNMAP ? old_size : 0));
		}
		lkl_release_turn(mm);
	}
	mmap_write_unlock(mm);
	return result;
}
