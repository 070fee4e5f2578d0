// SPDX-License-Identifier: GPL-2.0
/* Moving private pages between their addresses and a process's saved copies. */
#include <linux/sched/mm.h>

#include "internal.h"
#include "sgx1.h"

/* Reclaims, but neither kills nor waits for a kill. */
#define GFP_SAVE (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

#define for_each_saved(index, copy, mm, start, end) \
	xa_for_each_range((mm)->context.saved, index, copy, PHYS_PFN(start), PHYS_PFN(end) - 1)

static void free_copy(void *copy)
{
	if (copy != empty_zero_page)
		free_page((unsigned long)copy);
}

void drop_saved(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	unsigned long index;
	void *copy;

	for_each_saved(index, copy, mm, start, end) {
		xa_erase(mm->context.saved, index);
		free_copy(copy);
	}
}

static int save_page(struct mm_struct *mm, unsigned long address)
{
	/* On SGX1 most pages, such as a stack's, are committed and have never been used. */
	bool is_blank = enclave_is_sgx1() && !memchr_inv((void *)address, 0, PAGE_SIZE);
	void *copy = is_blank ? empty_zero_page : (void *)__get_free_page(GFP_SAVE);

	if (!copy || xa_insert(mm->context.saved, PHYS_PFN(address), copy, GFP_SAVE)) {
		free_copy(copy);
		return -ENOMEM;
	}
	if (!is_blank)
		copy_page(copy, (void *)address);
	return 0;
}

/* Pages between two processes allow everything. This moves a mapping's from or to that state. */
static void open_pages(struct mm_struct *mm, unsigned long start, unsigned long end, bool open)
{
	VMA_ITERATOR(cursor, mm, start);
	struct vm_area_struct *vma;

	for_each_vma_range(cursor, vma, end) {
		unsigned int own = enforced_permissions(vma);

		change_permissions(max(start, vma->vm_start), min(end, vma->vm_end),
				   open ? own : PAGES_ALL, open ? PAGES_ALL : own);
	}
}

/* Copies a range that is in place, and leaves it open. A failure changes nothing. */
int save_range(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	open_pages(mm, start, end, true);
	for (unsigned long at = start; (at = next_committed(at, end)) < end; at += PAGE_SIZE) {
		if (save_page(mm, at)) {
			cancel_save(mm, start, end);
			return -ENOMEM;
		}
		cond_resched();
	}
	return 0;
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

/* Gives each saved page of the range a page to return to. */
static int commit_saved(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	unsigned long index;
	void *copy;

	for_each_saved(index, copy, mm, start, end) {
		unsigned long from = PFN_PHYS(index), count;

		if (is_committed(from))
			continue;
		count = PHYS_PFN(end_of_like(mm, from, end) - from);
		if (budget_charge_gfp(count, GFP_SAVE))
			return -ENOMEM;
		pages_commit_copy(from, count, NULL, PAGES_ALL);
	}
	return 0;
}

/* Replaces the open pages that another process left by the mapping's own. */
static int restore_range(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	struct mm_struct *mm = vma->vm_mm;
	unsigned long from, to;

	if (commit_saved(mm, start, end))
		return -ENOMEM;
	for_each_committed_run(from, to, start, end) {
		to = end_of_like(mm, from, to);
		if (is_saved(mm, from)) {
			for (; from < to; from += PAGE_SIZE)
				copy_page((void *)from, xa_load(mm->context.saved, PHYS_PFN(from)));
		} else if (!vma->vm_file && vma->vm_flags & VM_WRITE) {
			/* Cheaper than to release and commit them at every turn. */
			memset((void *)from, 0, to - from);
			add_mm_counter(mm, MM_ANONPAGES, PHYS_PFN(to - from));
		} else {
			decommit(from, to);
		}
	}
	drop_saved(mm, start, end);
	change_permissions(start, end, PAGES_ALL, enforced_permissions(vma));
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
	unsigned long at = start, stop = start;
	int error = 0;

	for (; at < end; at = stop) {
		stop = end_of_chunk(vma->vm_mm, at, end);
		error = rival ? save_range(rival, at, stop) : 0;
		if (error) {
			stop = at;
			break;
		}
		error = restore_range(vma, at, stop);
		if (error)
			break;
	}
	space_set_owner(start, at, vma->vm_mm);
	space_set_owner(at, stop, NULL);
	return error;
}
