// SPDX-License-Identifier: GPL-2.0
/* A private mapping with MAP_FIXED. It may replace the process's own, and overlap others'. */
#include "calls.h"

/* The process has just become a user of the whole range, and so of these twice. */
static void drop_replaced(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct vm_area_struct *old;

	while ((old = vma_within(mm, start, end))) {
		uncount_range(mm, old->vm_start, old->vm_end);
		erase_vma(old);
		leave_addresses(old->vm_start, old->vm_end, false);
		destroy_vma(old);
	}
}

static int try_to_replace(struct vm_area_struct *vma, struct lkl_owner **rival)
{
	unsigned long start = vma->vm_start, end = vma->vm_end;
	struct mm_struct *mm = vma->vm_mm;
	int error = private_separate(vma, start, end, true) ?:
			    space_claim(owner_of(vma), start, end, rival);

	if (error)
		return error;
	drop_replaced(mm, start, end);
	store_vma(vma);
	private_renew(vma, start, end, true);
	mark_locked(vma, start, end);
	count_pages(mm, pages_count(start, end, 0, 0));
	return 0;
}

int replace_range(struct vm_area_struct *vma)
{
	unsigned long start = vma->vm_start, end = vma->vm_end;
	struct mm_struct *mm = vma->vm_mm;
	int error = wait_for_pins(start, end, RIGHTS_NONE) ?: split_vmas(mm, start, end);

	if (!error)
		remove_shared(mm, start, end);
	while (!error && !(error = lock_turn(mm))) {
		struct lkl_owner *rival;

		error = try_to_replace(vma, &rival);
		unlock_owner(mm);
		if (!error)
			break;
		if (error == -EAGAIN)
			error = join_family(mm, rival);
		if (error == -ENOBUFS)
			error = overcome(error, vma, start, end);
	}
	return error;
}
