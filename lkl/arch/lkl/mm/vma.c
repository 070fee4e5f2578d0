// SPDX-License-Identifier: GPL-2.0
/* A process's tree of mappings. Callers see to the addresses, in space.c. */
#include <linux/file.h>
#include <linux/fs.h>
#include <asm/patch.h>

#include "internal.h"

bool is_mapped(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	VMA_ITERATOR(cursor, mm, start);
	struct vm_area_struct *vma;

	for_each_vma_range(cursor, vma, end) {
		if (vma->vm_start > start)
			return false;
		start = vma->vm_end;
	}
	return start >= end;
}

/* A shared mapping that is not direct is a copy, and stays true only while nobody writes the file.
 */
static bool denies_writes(const struct vm_area_struct *vma)
{
	return vma->vm_file && vma->vm_flags & VM_MAYSHARE && !is_direct(vma);
}

/* Keeps what a new mapping shows from changing or going away. remove_vma() undoes this. */
int hold_backing(struct vm_area_struct *vma)
{
	if (denies_writes(vma))
		return deny_write_access(vma->vm_file) ? -ENODEV : 0;
	if (is_direct(vma))
		for (unsigned long at = vma->vm_start; at < vma->vm_end; at += PAGE_SIZE)
			get_page(virt_to_page(at));
	return 0;
}

/* For one that is not in the tree. */
void destroy_vma(struct vm_area_struct *vma)
{
	if (vma->vm_ops && vma->vm_ops->close)
		vma->vm_ops->close(vma);
	if (vma->vm_file)
		fput(vma->vm_file);
	vm_area_free(vma);
}

/* The caller gives the copy its own range. The pages of a direct mapping are not held again. */
struct vm_area_struct *duplicate_vma(struct vm_area_struct *vma)
{
	struct vm_area_struct *copy = vm_area_dup(vma);

	if (!copy)
		return NULL;
	if (copy->vm_file)
		get_file(copy->vm_file);
	/* Cannot fail: the original already denies writes. */
	if (denies_writes(copy))
		deny_write_access(copy->vm_file);
	if (copy->vm_ops && copy->vm_ops->open)
		copy->vm_ops->open(copy);
	return copy;
}

static void store(struct mm_struct *mm, unsigned long start, unsigned long end,
		  struct vm_area_struct *vma)
{
	MA_STATE(cursor, &mm->mm_mt, start, end - 1);

	mas_store_gfp(&cursor, vma, GFP_KERNEL | __GFP_NOFAIL);
}

/* Enters a new mapping at free addresses. */
void store_vma(struct vm_area_struct *vma)
{
	struct mm_struct *mm = vma->vm_mm;

	store(mm, vma->vm_start, vma->vm_end, vma);
	mm->map_count++;
	mm->total_vm += vma_pages(vma);
}

/* Joins equal anonymous mappings that meet in the range or at its ends. */
void merge_vmas(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct vm_area_struct *left = vma_lookup(mm, start - 1) ?: vma_lookup(mm, start), *right;

	while (left && left->vm_end <= end && (right = vma_lookup(mm, left->vm_end))) {
		if (left->vm_file || right->vm_file || left->vm_flags != right->vm_flags) {
			left = right;
			continue;
		}
		left->vm_end = right->vm_end;
		store(mm, left->vm_start, left->vm_end, left);
		mm->map_count--;
		destroy_vma(right);
	}
}

static int split_at(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *lower = vma_lookup(mm, address), *upper;

	if (!lower || lower->vm_start == address)
		return 0;
	if (mm->map_count >= sysctl_max_map_count || !(upper = duplicate_vma(lower)))
		return -ENOMEM;
	upper->vm_pgoff += PHYS_PFN(address - lower->vm_start);
	upper->vm_start = address;
	lower->vm_end = address;
	store(mm, address, upper->vm_end, upper);
	mm->map_count++;
	return 0;
}

/* Afterwards no mapping crosses either end of the range. */
int split_vmas(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	return split_at(mm, start) ?: split_at(mm, end);
}

static void remove_vma(struct mm_struct *mm, struct vm_area_struct *vma)
{
	lkl_patch_forget(vma, vma->vm_start, vma->vm_end);
	store(mm, vma->vm_start, vma->vm_end, NULL);
	mm->map_count--;
	mm->total_vm -= vma_pages(vma);
	if (denies_writes(vma))
		allow_write_access(vma->vm_file);
	if (is_direct(vma))
		for (unsigned long at = vma->vm_start; at < vma->vm_end; at += PAGE_SIZE)
			put_page(virt_to_page(at));
	destroy_vma(vma);
}

/* Removes the mappings in a range, and their pages. */
int remove_vmas(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	int error = split_vmas(mm, start, end);
	struct vm_area_struct *vma;

	if (error)
		return error;
	update_hiwater_vm(mm);
	while ((vma = find_vma_intersection(mm, start, end))) {
		unsigned long from = vma->vm_start, to = from;

		/* Neighbours go together, so that their pages are released in long runs. */
		do {
			to = vma->vm_end;
			remove_vma(mm, vma);
		} while (to < end && !is_kernel_ram(from) && (vma = vma_lookup(mm, to)));
		if (!is_kernel_ram(from))
			decommit(mm, from, to);
	}
	return 0;
}
