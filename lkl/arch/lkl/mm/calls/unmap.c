// SPDX-License-Identifier: GPL-2.0
/* Removing mappings, with their addresses. */
#include <linux/sched/coredump.h>
#include <linux/sched/mm.h>

#include "calls.h"

/* Writing its pages back may wait for a disk, so the owner's lock is held only for the tree. */
static void remove_shared_vma(struct vm_area_struct *vma, bool may_close)
{
	scoped_guard(owner, vma->vm_mm)
		erase_vma(vma);
	if (is_shared_file(vma))
		shared_file_leave(vma, may_close);
	else if (!is_direct(vma))
		leave_addresses(vma->vm_start, vma->vm_end, may_close);
	destroy_vma(vma);
}

static struct vm_area_struct *next_of_kind(struct mm_struct *mm, unsigned long *start,
					   unsigned long end, bool shared)
{
	struct vm_area_struct *vma;

	while ((vma = vma_within(mm, *start, end))) {
		*start = vma->vm_end;
		if (is_shared(vma) == shared)
			break;
	}
	return vma;
}

/* With all their aliases. Mappings are split at both ends. */
void remove_shared(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct vm_area_struct *vma;

	while ((vma = next_of_kind(mm, &start, end, true)))
		remove_shared_vma(vma, false);
}

static void remove_alias(struct vm_area_struct *vma, bool may_write)
{
	bool could_write = vma->vm_flags & VM_WRITE;

	scoped_guard(owner, vma->vm_mm)
		alias_remove(vma, may_write);
	if (could_write && !(vma->vm_flags & VM_WRITE) && is_shared_file(vma))
		shared_file_limit(vma, vma->vm_start, vma->vm_end, RIGHTS_READ);
}

static void unmap_shared(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	bool may_write = means_writing_alias(mm, start, end);
	struct vm_area_struct *vma;

	while ((vma = next_of_kind(mm, &start, end, true))) {
		if (has_aliases(vma))
			remove_alias(vma, may_write);
		else
			remove_shared_vma(vma, true);
	}
}

/* The owner's lock is held. Neighbours leave their addresses together. */
static void remove_private(struct mm_struct *mm, unsigned long start, unsigned long end,
			   bool is_exit)
{
	struct vm_area_struct *vma;

	while ((vma = next_of_kind(mm, &start, end, false))) {
		unsigned long first = vma->vm_start;

		do {
			start = vma->vm_end;
			erase_vma(vma);
			destroy_vma(vma);
		} while (start < end && (vma = vma_at(mm, start)) && !is_shared(vma));
		if (!is_exit)
			uncount_range(mm, first, start);
		private_leave(mm, first, start, !is_exit);
	}
}

int unmap_range(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	int error = split_vmas(mm, start, end);

	if (error)
		return error;
	unmap_shared(mm, start, end);

	guard(owner)(mm);
	remove_private(mm, start, end, false);
	return 0;
}

int clear_range(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	int error = space_contains(start, end) ? wait_for_pins(start, end, RIGHTS_NONE) : -ENOMEM;

	error = error ?: split_vmas(mm, start, end);
	if (error)
		return error;
	remove_shared(mm, start, end);
	return unmap_range(mm, start, end);
}

int do_munmap(struct mm_struct *mm, unsigned long start, size_t size, struct list_head *unused)
{
	unsigned long end;

	return size && page_range(start, size, &end) ? unmap_range(mm, start, end) : -EINVAL;
}

/* Private memory goes first: writing shared pages back may need some. No turn is needed. */
void exit_mmap(struct mm_struct *mm)
{
	mmap_write_lock(mm);
	scoped_guard(owner, mm) {
		remove_private(mm, 0, TASK_SIZE, true);
		leave_family(mm);
	}
	count_pages(mm, -percpu_counter_sum(&mm->rss_stat[MM_ANONPAGES]));
	remove_shared(mm, 0, TASK_SIZE);
	__mt_destroy(&mm->mm_mt);
	mmap_write_unlock(mm);
	/* Or the next kill for memory would wait until this process's parent has reaped it. */
	set_bit(MMF_OOM_SKIP, &mm->flags);
}
