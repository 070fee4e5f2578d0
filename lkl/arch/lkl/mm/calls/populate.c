// SPDX-License-Identifier: GPL-2.0
/* Putting the pages of any mapping in place, and waiting for whatever that needs. */
#include <linux/sched/signal.h>

#include "calls.h"

int overcome(int error, struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	switch (error) {
	case -ENOMEM:
		error = budget_reserve(PHYS_PFN(end - start));
		break;
	case -ENOBUFS:
		error = await_free_pages();
		break;
	case -ENODATA:
		error = cache_read(vma, start, end);
		break;
	case -EBUSY:
		error = pause_for_pins(jiffies + MAX_JIFFY_OFFSET);
		break;
	case -EAGAIN:
		error = 0;
		break;
	case -EINTR:
		break;
	default:
		return error;
	}
	cond_resched();
	return fatal_signal_pending(current) ? -ENOMEM : error;
}

static int touch_shared_memory(struct vm_area_struct *vma, unsigned long *start, unsigned long end)
{
	enum rights rights = rights_of(vma);
	unsigned long first = *start;

	guard_range(first, end);
	if (page_state(first)) {
		*start = next_uncommitted(first, end);
		pages_grant(first, *start, rights);
	} else {
		*start = pages_commit(first, next_committed(first, end), NULL,
				      rights | lock_flag_of(vma));
	}
	return *start > first ? 0 : -ENOMEM;
}

static int touch(struct vm_area_struct *vma, unsigned long *start, unsigned long end,
		 enum rights needed)
{
	int error;

	if (is_shared(vma))
		return vma->vm_file ? shared_file_touch(vma, start, end, needed) :
				      touch_shared_memory(vma, start, end);
	if (vma->vm_file && !page_state(*start))
		cache_take_stores(vma, *start, end);
	error = lock_turn(vma->vm_mm);
	if (error)
		return error;
	error = private_touch(vma, start, end, needed);
	unlock_owner(vma->vm_mm);
	return error;
}

int lkl_populate(struct vm_area_struct *vma, unsigned long start, unsigned long end, bool write)
{
	int error = 0;

	start &= PAGE_MASK;
	end = PAGE_ALIGN(end);
	if (!stack_reaches(vma, start))
		return -EFAULT;
	while (!error && start < end && !is_direct(vma)) {
		unsigned long first = start, stop = min(end, start + BATCH_SIZE);
		bool is_new = vma->vm_file && !page_state(start);

		error = touch(vma, &start, stop, write ? RIGHTS_WRITE : RIGHTS_READ);
		if (is_new)
			cache_let_go(vma, first, start);
		error = overcome(error ?: start < end ? -EAGAIN : 0, vma, start, stop);
	}
	budget_unreserve();
	recount_pages_if_due(vma->vm_mm);
	return error;
}

/* For MAP_POPULATE and MAP_LOCKED, whose failure is no error. */
static int populate_quietly(struct vm_area_struct *vma, unsigned long start, unsigned long end,
			    unsigned long unused)
{
	if (rights_of(vma) && visible_start(vma) < end)
		lkl_populate(vma, max(start, visible_start(vma)), end,
			     vma->vm_flags & VM_WRITE && !is_shared(vma));
	return 0;
}

void mm_populate(unsigned long start, unsigned long size)
{
	visit_mappings(start, size, populate_quietly, 0);
}

static int try_to_read(struct vm_area_struct *vma, unsigned long address, void *to)
{
	if (!is_shared(vma))
		return private_read_page(vma, address, to);

	guard_range(address, address + PAGE_SIZE);
	if (!is_direct(vma) && !page_state(address))
		return -EAGAIN;
	pages_grant(address, address + PAGE_SIZE, RIGHTS_READ);
	copy_page(to, (void *)address);
	return 0;
}

int read_mapped_page(struct vm_area_struct *vma, unsigned long address, void *to)
{
	unsigned long end = address + PAGE_SIZE;
	int error;

	while ((error = try_to_read(vma, address, to))) {
		error = error == -EAGAIN ? lkl_populate(vma, address, end, false) :
					   overcome(error, vma, address, end);
		if (error)
			break;
	}
	return error;
}
