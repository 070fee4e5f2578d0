// SPDX-License-Identifier: GPL-2.0
/* madvise() and msync(). */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/falloc.h>
#include <linux/syscalls.h>

#include "calls.h"

/* The most that MADV_WILLNEED reads at once. */
#define MAX_READ_AHEAD SZ_16M

/* Gets the first and last byte of a file that a shared mapping can write. */
typedef int (*file_action_t)(struct file *file, loff_t first, loff_t last);

/* Acts without mmap_lock, which file systems take within their own locks. */
static int for_written_files(unsigned long start, unsigned long size, file_action_t action)
{
	struct mm_struct *mm = current->mm;
	unsigned long end;
	int error = 0;

	if (!page_range(start, size, &end))
		return 0;
	while (!error && start < end) {
		struct vm_area_struct *vma;
		struct file *file = NULL;
		loff_t first, last;

		mmap_read_lock(mm);
		vma = find_vma_intersection(mm, start, end);
		if (vma && is_shared_file(vma) && vma->vm_flags & VM_SHARED) {
			file = get_file(vma->vm_file);
			first = PFN_PHYS(linear_page_index(vma, max(start, vma->vm_start)));
			last = PFN_PHYS(linear_page_index(vma, min(end, vma->vm_end))) - 1;
		}
		start = vma ? vma->vm_end : end;
		mmap_read_unlock(mm);
		if (file) {
			error = action(file, first, last);
			fput(file);
		}
	}
	return error;
}

/* The next access finds zeros, or the file's contents. */
int discard_private(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	struct mm_struct *mm = vma->vm_mm;
	int error;

	while (!(error = lock_turn_unpinned(mm, start, end))) {
		error = private_separate(vma, start, end, false);
		if (!error) {
			uncount_range(mm, start, end);
			private_renew(vma, start, end, false);
			mark_locked(vma, start, end);
			count_pages(mm, pages_count(start, end, 0, 0));
		}
		unlock_owner(mm);
		if (!error || (error = overcome(error, vma, start, end)))
			break;
	}
	if (!error)
		sgx1_refill(mm, start, end);
	return error;
}

static int page_out(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		    unsigned long advice)
{
	if (vma->vm_flags & VM_LOCKED)
		return -EINVAL;
	if (is_shared_file(vma) && advice == MADV_PAGEOUT) {
		shared_file_evict(vma, start, end);
	} else if (advice != MADV_COLD) {
		guard_range(start, end);
		pages_release(start, end, IS_CLEAN, IS_LOCKED);
	}
	return 0;
}

static int discard(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		   unsigned long advice)
{
	if (vma->vm_flags & VM_LOCKED && advice != MADV_DONTNEED_LOCKED)
		return -EINVAL;
	if (advice == MADV_FREE && (is_shared(vma) || vma->vm_file))
		return -EINVAL;
	if (is_shared(vma))
		return vma->vm_flags & VM_LOCKED ? 0 : page_out(vma, start, end, advice);
	/* It may keep the contents, and a relative needs the pages anyway. */
	if (advice == MADV_FREE && !space_is_exclusive(start, end))
		return 0;
	return discard_private(vma, start, end);
}

static int check_removal(struct vm_area_struct *vma, unsigned long start, unsigned long end,
			 unsigned long unused)
{
	if (vma->vm_flags & VM_LOCKED || is_direct(vma) || (!is_shared(vma) && !vma->vm_file))
		return -EINVAL;
	return vma->vm_flags & VM_SHARED ? 0 : -EACCES;
}

static int punch_hole(struct file *file, loff_t first, loff_t last)
{
	return vfs_fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, first,
			     last - first + 1);
}

static int clear_memory(struct vm_area_struct *vma, unsigned long start, unsigned long end,
			unsigned long unused)
{
	unsigned long from, to;

	if (!is_shared(vma) || vma->vm_file)
		return 0;

	guard_range(start, end);
	if (!enclave_is_sgx1())
		pages_release(start, end, 0, 0);
	for_each_run(from, to, start, end, IS_WRITABLE, 0)
		memset((void *)from, 0, to - from);
	return 0;
}

static int remove_pages(unsigned long start, unsigned long size)
{
	int error = visit_mappings(start, size, check_removal, 0);

	/* A hole is reported last. */
	if (error && error != -ENOMEM)
		return error;
	return for_written_files(start, size, punch_hole) ?:
		       visit_mappings(start, size, clear_memory, 0);
}

static int populate(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		    unsigned long needed_flags)
{
	if (needed_flags & ~vma->vm_flags)
		return -EINVAL;
	return lkl_populate(vma, start, end, needed_flags & VM_WRITE);
}

static int read_ahead(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		      unsigned long unused)
{
	if (vma->vm_file && !is_direct(vma) && !budget_is_tight())
		cache_read_ahead(vma, start, min(end, start + MAX_READ_AHEAD));
	return 0;
}

static int advise_flags(struct vm_area_struct *vma, unsigned long start, unsigned long end,
			unsigned long advice)
{
	vm_flags_t flag = advice == MADV_DONTFORK || advice == MADV_DOFORK	 ? VM_DONTCOPY :
			  advice == MADV_WIPEONFORK || advice == MADV_KEEPONFORK ? VM_WIPEONFORK :
			  advice == MADV_DONTDUMP || advice == MADV_DODUMP	 ? VM_DONTDUMP :
										   VM_RAND_READ;
	bool is_set = advice == MADV_DONTFORK || advice == MADV_WIPEONFORK ||
		      advice == MADV_DONTDUMP || advice == MADV_RANDOM;

	if (advice == MADV_WIPEONFORK && (vma->vm_file || is_shared(vma)))
		return -EINVAL;
	if (is_set == !!(vma->vm_flags & flag) || (flag == VM_RAND_READ && !vma->vm_file))
		return 0;
	vma = isolate(vma, start, end);
	if (!vma)
		return -ENOMEM;

	guard(owner)(vma->vm_mm);
	change_vma_flags(vma, is_set ? flag : 0, flag);
	return 0;
}

SYSCALL_DEFINE3(madvise, unsigned long, start, size_t, size, int, advice)
{
	switch (advice) {
	case MADV_DONTNEED:
	case MADV_DONTNEED_LOCKED:
	case MADV_FREE:
		return change_mappings(start, size, discard, advice);
	case MADV_COLD:
	case MADV_PAGEOUT:
		return visit_mappings(start, size, page_out, advice);
	case MADV_REMOVE:
		return remove_pages(start, size);
	case MADV_POPULATE_READ:
		return visit_mappings(start, size, populate, VM_READ);
	case MADV_POPULATE_WRITE:
		return visit_mappings(start, size, populate, VM_WRITE);
	case MADV_WILLNEED:
		return visit_mappings(start, size, read_ahead, 0);
	case MADV_DONTFORK:
	case MADV_DOFORK:
	case MADV_DONTDUMP:
	case MADV_DODUMP:
	case MADV_WIPEONFORK:
	case MADV_KEEPONFORK:
	case MADV_NORMAL:
	case MADV_RANDOM:
	case MADV_SEQUENTIAL:
		return change_mappings(start, size, advise_flags, advice);
	default:
		return -EINVAL;
	}
}

static int sync_range(struct file *file, loff_t first, loff_t last)
{
	return vfs_fsync_range(file, first, last, true);
}

static int check_unlocked(struct vm_area_struct *vma, unsigned long start, unsigned long end,
			  unsigned long flags)
{
	return flags & MS_INVALIDATE && vma->vm_flags & VM_LOCKED ? -EBUSY : 0;
}

SYSCALL_DEFINE3(msync, unsigned long, start, size_t, size, int, flags)
{
	int error;

	if (flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC) || (flags & MS_ASYNC && flags & MS_SYNC))
		return -EINVAL;
	error = visit_mappings(start, size, check_unlocked, flags);
	if (flags & MS_SYNC && (!error || error == -ENOMEM))
		error = for_written_files(start, size, sync_range) ?: error;
	return error;
}
