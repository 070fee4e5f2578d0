// SPDX-License-Identifier: GPL-2.0
/* Moving private pages between their addresses and a process's saved copies. */
#include <linux/sched/mm.h>

#include "copies.h"
#include "internal.h"

/* Keeps the place for a copy that the next process will give in exchange. */
#define TO_EXCHANGE xa_mk_value(0)

#define for_each_saved(index, copy, mm, start, end) \
	xa_for_each_range((mm)->context.saved, index, copy, PHYS_PFN(start), PHYS_PFN(end) - 1)

void drop_saved(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	unsigned long index;
	void *copy;

	for_each_saved(index, copy, mm, start, end) {
		xa_erase(mm->context.saved, index);
		copy_put(copy);
	}
}

/* Pages between two processes allow everything. This moves a mapping's from or to that state. */
static void open_pages(struct mm_struct *mm, unsigned long start, unsigned long end, bool open)
{
	VMA_ITERATOR(cursor, mm, start);
	struct vm_area_struct *vma;

	while ((vma = next_frozen_vma(&cursor, end))) {
		unsigned int own = enforced_permissions(vma);

		change_permissions(max(start, vma->vm_start), min(end, vma->vm_end),
				   open ? own : PAGES_ALL, open ? PAGES_ALL : own);
	}
}

static void *copy_for(struct mm_struct *next, unsigned long address)
{
	void *other;

	if (!next)
		return copy_at_fork(address);
	other = xa_load(next->context.saved, PHYS_PFN(address));
	return copy_is_exclusive(other) ? TO_EXCHANGE : copy_like(address, other);
}

/* `next` is the process that will take the range, or NULL for a new child. */
static int save_for(struct mm_struct *mm, struct mm_struct *next, unsigned long start,
		    unsigned long end)
{
	open_pages(mm, start, end, true);
	for (unsigned long at = start; (at = next_committed(at, end)) < end; at += PAGE_SIZE) {
		void *copy = copy_for(next, at);

		if (!copy || xa_insert(mm->context.saved, PHYS_PFN(at), copy, GFP_SAVE)) {
			copy_put(copy);
			cancel_save(mm, start, end);
			return -ENOMEM;
		}
		cond_resched();
	}
	return 0;
}

/* Copies a range that is in place, and leaves it open. A failure changes nothing. */
int save_range(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	return save_for(mm, NULL, start, end);
}

void cancel_save(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	drop_saved(mm, start, end);
	open_pages(mm, start, end, false);
}

static bool is_saved(struct mm_struct *mm, unsigned long address)
{
	return xa_load(mm->context.saved, PHYS_PFN(address));
}

/* The end of the pages from `start` on that are as much committed and saved as the first. */
static unsigned long end_of_like(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	bool committed = is_committed(start), saved = is_saved(mm, start);
	unsigned long at = start + PAGE_SIZE;

	while (at < end && is_committed(at) == committed && is_saved(mm, at) == saved)
		at += PAGE_SIZE;
	return at;
}

/* How many saved pages of the range have no page to return to. */
static unsigned long count_homeless(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	unsigned long index, count = 0;
	void *copy;

	if (next_uncommitted(start, end) >= end)
		return 0;
	for_each_saved(index, copy, mm, start, end)
		count += !is_committed(PFN_PHYS(index));
	return count;
}

/* Clears the pages that another process left, where this one has none. */
static void clear_unsaved(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	struct mm_struct *mm = vma->vm_mm;
	unsigned long from, to;

	for_each_committed_run(from, to, start, end) {
		to = end_of_like(mm, from, to);
		if (is_saved(mm, from))
			continue;
		if (!vma->vm_file && vma->vm_flags & VM_WRITE) {
			/* Cheaper than to release and commit them at every turn. */
			memset((void *)from, 0, to - from);
			add_mm_counter(mm, MM_ANONPAGES, PHYS_PFN(to - from));
		} else {
			decommit(from, to);
		}
	}
}

/* After save_for(), with the homeless pages charged for. */
static void restore_range(struct mm_struct *rival, struct vm_area_struct *vma, unsigned long start,
			  unsigned long end)
{
	struct mm_struct *mm = vma->vm_mm;
	unsigned long index;
	void *copy;

	clear_unsaved(vma, start, end);
	for_each_saved(index, copy, mm, start, end) {
		void *rivals = rival ? xa_load(rival->context.saved, index) : NULL;
		unsigned long at = PFN_PHYS(index);

		if (!is_committed(at))
			pages_commit_copy(at, PHYS_PFN(end_of_like(mm, at, end) - at), NULL,
					  PAGES_ALL);
		xa_erase(mm->context.saved, index);
		if (rivals == TO_EXCHANGE) {
			copy_exchange(at, copy);
			xa_store(rival->context.saved, index, copy, GFP_NOWAIT);
			continue;
		}
		if (rivals != copy)
			copy_page((void *)at, copy);
		copy_put(copy);
	}
	change_permissions(start, end, PAGES_ALL, enforced_permissions(vma));
}

/* A failure changes nothing. */
static int swap_chunk(struct mm_struct *rival, struct vm_area_struct *vma, unsigned long start,
		      unsigned long end)
{
	unsigned long homeless = count_homeless(vma->vm_mm, start, end);

	if (homeless && budget_charge_gfp(homeless, GFP_SAVE))
		return -ENOMEM;
	if (rival && save_for(rival, vma->vm_mm, start, end)) {
		budget_refund(homeless);
		return -ENOMEM;
	}
	restore_range(rival, vma, start, end);
	return 0;
}

/* The end of the next piece to swap: little enough that a swap needs hardly any free memory. */
static unsigned long end_of_chunk(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	unsigned long index = PHYS_PFN(start), first = next_committed(start, end);

	if (xa_find(mm->context.saved, &index, PHYS_PFN(end) - 1, XA_PRESENT))
		first = min_t(unsigned long, first, PFN_PHYS(index));
	return min(end, first + SWAP_CHUNK);
}

/* `rival` is stopped, or NULL if the pages are nobody's. After a failure, each piece has one owner.
 */
int swap_range(struct mm_struct *rival, struct vm_area_struct *vma, unsigned long start,
	       unsigned long end)
{
	unsigned long at = start;
	int error = 0;

	while (!error && at < end) {
		unsigned long stop = end_of_chunk(vma->vm_mm, at, end);

		error = swap_chunk(rival, vma, at, stop);
		at = error ? at : stop;
	}
	space_set_owner(start, at, vma->vm_mm);
	return error;
}
