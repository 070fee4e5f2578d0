// SPDX-License-Identifier: GPL-2.0
/* Resizing and moving mappings. Pages cannot change their address, so a move copies them. */
#include <linux/sched/signal.h>
#include <linux/syscalls.h>

#include "calls.h"

/* Maps more of the file of a shared mapping, right after it, and makes one mapping of both. */
static int grow_shared_file(struct vm_area_struct *vma, unsigned long end)
{
	struct mapping_request request = {
		.file = vma->vm_file,
		.address = vma->vm_end,
		.size = end - vma->vm_end,
		/* PROT_READ, PROT_WRITE and PROT_EXEC are the same bits. */
		.prot = vma->vm_flags & VM_ACCESS_FLAGS,
		.flags = MAP_SHARED | MAP_FIXED_NOREPLACE,
		.pgoff = linear_page_index(vma, vma->vm_end),
	};
	unsigned long result = map_request(&request);
	struct vm_area_struct *more = vma_at(vma->vm_mm, request.address);

	if (result != request.address)
		return result == -ENOSPC ? -ENOSPC : -ENOMEM;
	if (has_aliases(vma))
		return 0;
	scoped_guard(owner, vma->vm_mm) {
		erase_vma(more);
		grow_vma(vma, end);
	}
	destroy_vma(more);
	return 0;
}

/* -ENOMEM means that a move may still succeed. */
static int grow_in_place(struct vm_area_struct *vma, unsigned long old_end, unsigned long new_end)
{
	if (old_end != vma->vm_end || vma_within(vma->vm_mm, old_end, new_end))
		return -ENOMEM;
	if (is_shared_file(vma))
		return grow_shared_file(vma, new_end);

	guard(owner)(vma->vm_mm);
	if (!space_claim_free(owner_of(vma), old_end, new_end))
		return -ENOMEM;
	if (vma->vm_file)
		view_extend(vma, new_end);
	grow_vma(vma, new_end);
	reuse_pages(vma, old_end, new_end, false);
	return 0;
}

/* So that a move needs little more memory than the mapping has. */
static void give_up_pages(struct vm_area_struct *old, unsigned long start, unsigned long end)
{
	guard(owner)(old->vm_mm);
	if (is_shared(old) || !private_is_all_ours(old->vm_mm, start, end))
		return;
	uncount_range(old->vm_mm, start, end);
	keep_pages(start, end, false);
}

/* `new` is writable, and nobody else's. It fails only for a dying task, or with a bad disk. */
static int move_pages(struct vm_area_struct *old, struct vm_area_struct *new, unsigned long end,
		      bool keep_old)
{
	long distance = new->vm_start - old->vm_start;
	unsigned long from, to;
	int error = 0;

	for_each_run(from, to, old->vm_start, end, 0, IS_CLEAN) {
		error = lkl_populate(new, from + distance, to + distance, true);
		if (!error && is_shared(new)) {
			guard_range(from + distance, to + distance);
			pages_grant(from + distance, to + distance, RIGHTS_WRITE);
			pages_mark(from + distance, to + distance, 0, IS_LAZY);
		}
		for (unsigned long at = from; !error && at < to; at += PAGE_SIZE)
			error = read_mapped_page(old, at, (void *)at + distance);
		if (error)
			break;
		if (!keep_old)
			give_up_pages(old, from, to);
	}
	return error;
}

static unsigned long move_memory(struct vm_area_struct *old, struct vm_area_struct *new,
				 bool keep_old)
{
	unsigned long start = old->vm_start, end = old->vm_end, target = new->vm_start;
	vm_flags_t access = old->vm_flags & VM_ACCESS_FLAGS;
	int error;

	watchers_restore(old, start, end);
	error = move_pages(old, new, start + PFN_PHYS(min(vma_pages(old), vma_pages(new))),
			   keep_old);
	if (!(access & VM_WRITE))
		error = set_protection(new, access) ?: error;
	if (keep_old && !is_shared(old))
		error = discard_private(old, start, end) ?: error;
	else if (!keep_old)
		unmap_range(old->vm_mm, start, end);
	return error ?: target;
}

/* Nothing is copied: the old pages are written to the file, and the new ones filled from it. */
static unsigned long move_shared_file(struct vm_area_struct *old, struct vm_area_struct *new)
{
	if (!shared_file_move(old, new)) {
		leave_addresses(new->vm_start, new->vm_end, false);
		destroy_vma(new);
		return -ENOMEM;
	}
	scoped_guard(owner, old->vm_mm) {
		erase_vma(old);
		store_vma(new);
	}
	destroy_vma(old);
	return new->vm_start;
}

/* Gives a copy of a mapping its addresses, at `target` unless that is 0. */
static bool place_copy(struct vm_area_struct *new, unsigned long target, unsigned long size)
{
	struct backing *old_view = backing_of(new);

	guard(owner)(new->vm_mm);
	if (target && !space_claim_free(owner_of(new), target, target + size))
		return false;
	target = target ?:
			  place(owner_of(new), is_shared_file(new) ? PLACE_SHARED_FILE : PLACE_HEAP,
				size, PAGE_SIZE);
	if (!target)
		return false;
	new->vm_start = target;
	new->vm_end = target + size;
	vm_flags_clear(new, VM_GROWSDOWN);
	if (is_shared_file(new))
		return true;
	if (new->vm_file) {
		view_attach(mapped_file_get(new->vm_file->f_mapping), new, false);
		old_view->put(old_view);
	}
	vm_flags_set(new, VM_WRITE);
	store_vma(new);
	reuse_pages(new, target, target + size, false);
	return true;
}

/* A failure to find room leaves the old mapping as it was. */
static unsigned long move(struct vm_area_struct *old, unsigned long target, unsigned long size,
			  bool keep_old)
{
	struct vm_area_struct *new = duplicate_vma(old);

	if (!new)
		return -ENOMEM;
	if (!place_copy(new, target, size)) {
		destroy_vma(new);
		return target ? -ENOMEM : refuse_for_addresses(false);
	}
	return is_shared_file(new) ? move_shared_file(old, new) : move_memory(old, new, keep_old);
}

static int check_growth(struct vm_area_struct *vma, unsigned long size)
{
	if (vma->vm_flags & VM_LOCKED && check_lock_limit(vma->vm_mm, size))
		return -EAGAIN;
	return may_map_more(vma->vm_mm, size) ? 0 : -ENOMEM;
}

static unsigned long remap(struct mm_struct *mm, unsigned long start, unsigned long old_size,
			   unsigned long new_size, unsigned long flags, unsigned long target)
{
	struct vm_area_struct *vma = vma_at(mm, start);
	bool must_move = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP);
	int error;

	if (!vma || start < visible_start(vma))
		return -EFAULT;
	if (!must_move && new_size <= old_size) {
		error = new_size < old_size ?
				do_munmap(mm, start + new_size, old_size - new_size, NULL) :
				0;
		return error ?: start;
	}
	if (old_size > vma->vm_end - start || is_direct(vma))
		return -EFAULT;
	error = new_size > old_size ? check_growth(vma, new_size - old_size) : 0;
	if (error)
		return error;
	error = must_move ? -ENOMEM : grow_in_place(vma, start + old_size, start + new_size);
	if (error != -ENOMEM)
		return error ?: start;
	/* Those who share a page know it by its address. */
	if (!(flags & MREMAP_MAYMOVE) ||
	    (is_shared(vma) && !space_is_exclusive(start, start + old_size)))
		return -ENOMEM;
	if (is_shared_file(vma) && (has_aliases(vma) || flags & MREMAP_DONTUNMAP))
		return -ENOMEM;

	/* I/O in flight would land in the old pages. */
	error = wait_for_pins(start, start + old_size, RIGHTS_NONE) ?:
			split_vmas(mm, start, start + old_size);
	if (!error && flags & MREMAP_FIXED)
		error = clear_range(mm, target, target + new_size);
	return error ?:
		       move(vma_at(mm, start), flags & MREMAP_FIXED ? target : 0, new_size,
			    flags & MREMAP_DONTUNMAP);
}

SYSCALL_DEFINE5(mremap, unsigned long, start, unsigned long, old_size, unsigned long, new_size,
		unsigned long, flags, unsigned long, target)
{
	struct mm_struct *mm = current->mm;
	bool is_locked = false;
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
	if (flags & MREMAP_FIXED &&
	    (!PAGE_ALIGNED(target) || (target < start + old_size && start < target + new_size)))
		return -EINVAL;
	if (mmap_write_lock_killable(mm))
		return -EINTR;
	result = remap(mm, start, old_size, new_size, flags, target);
	if (!IS_ERR_VALUE(result)) {
		sgx1_refill(mm, result, result + new_size);
		is_locked = (vma_at(mm, result)->vm_flags & VM_LOCKED_MASK) == VM_LOCKED;
	}
	mmap_write_unlock(mm);
	if (is_locked)
		mm_populate(result, new_size);
	return result;
}
