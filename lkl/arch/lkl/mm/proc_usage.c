// SPDX-License-Identifier: GPL-2.0
/* How much memory a process has, for /proc/PID/status, stat and statm. */
#include <linux/sched/mm.h>
#include <linux/seq_file.h>
#include <linux/shmem_fs.h>

#include "internal.h"
#include <fs/proc/internal.h>

struct usage {
	/* In pages. Addresses: */
	unsigned long data, stack, code;
	/* And memory: */
	unsigned long own, shared_files, shared_memory;
};

/* Pages that another process has displaced are still in memory, and count. */
unsigned long resident_pages(struct vm_area_struct *vma)
{
	struct mm_struct *mm = vma->vm_mm, *owner;
	unsigned long count = 0, index;
	void *copy;

	if (is_shared(vma))
		return count_committed(vma->vm_start, vma->vm_end);
	for (unsigned long start = vma->vm_start, end; start < vma->vm_end; start = end) {
		end = vma->vm_end;
		if (!space_grab_owner(start, &end, &owner)) {
			end = start + PAGE_SIZE;
		} else if (owner) {
			count += owner == mm ? count_committed(start, end) : 0;
			mmdrop(owner);
		}
	}
	xa_for_each_range(mm->context.saved, index, copy, PHYS_PFN(vma->vm_start),
			  PHYS_PFN(vma->vm_end) - 1)
		count++;
	/* A swap that is under way has a page in both places. */
	return min(count, vma_pages(vma));
}

static struct usage usage_of(struct mm_struct *mm)
{
	struct usage usage = { .own = get_mm_counter_sum(mm, MM_ANONPAGES) };
	VMA_ITERATOR(cursor, mm, 0);
	struct vm_area_struct *vma;

	mmap_read_lock(mm);
	for_each_vma(cursor, vma) {
		if (vma->vm_flags & VM_GROWSDOWN)
			usage.stack += vma_pages(vma);
		else if (vma->vm_flags & VM_WRITE && !is_shared(vma))
			usage.data += vma_pages(vma);
		else if ((vma->vm_flags & (VM_EXEC | VM_WRITE)) == VM_EXEC)
			usage.code += vma_pages(vma);

		if (is_shared_file(vma) && !shmem_file(vma->vm_file))
			usage.shared_files += resident_pages(vma);
		else if (is_shared(vma))
			usage.shared_memory += resident_pages(vma);
	}
	mmap_read_unlock(mm);
	return usage;
}

static unsigned long text_pages(const struct mm_struct *mm)
{
	return mm->end_code ? PFN_UP(mm->end_code) - PFN_DOWN(mm->start_code) : 0;
}

static void show(struct seq_file *file, const char *name, unsigned long pages)
{
	seq_printf(file, "%s:\t%8lu kB\n", name, pages * (PAGE_SIZE / SZ_1K));
}

void task_mem(struct seq_file *file, struct mm_struct *mm)
{
	struct usage usage = usage_of(mm);
	unsigned long resident = usage.own + usage.shared_files + usage.shared_memory;
	unsigned long text = min(text_pages(mm), usage.code);

	show(file, "VmPeak", get_mm_hiwater_vm(mm));
	show(file, "VmSize", mm->total_vm);
	show(file, "VmLck", mm->locked_vm);
	show(file, "VmPin", atomic64_read(&mm->pinned_vm));
	show(file, "VmHWM", max(get_mm_hiwater_rss(mm), resident));
	show(file, "VmRSS", resident);
	show(file, "RssAnon", usage.own);
	show(file, "RssFile", usage.shared_files);
	show(file, "RssShmem", usage.shared_memory);
	show(file, "VmData", usage.data);
	show(file, "VmStk", usage.stack);
	show(file, "VmExe", text);
	show(file, "VmLib", usage.code - text);
	show(file, "VmPTE", 0);
	show(file, "VmSwap", 0);
}

unsigned long task_vsize(struct mm_struct *mm)
{
	return PFN_PHYS(mm->total_vm);
}

unsigned long task_statm(struct mm_struct *mm, unsigned long *shared, unsigned long *text,
			 unsigned long *data, unsigned long *resident)
{
	struct usage usage = usage_of(mm);

	*shared = usage.shared_files + usage.shared_memory;
	*text = text_pages(mm);
	*data = usage.data + usage.stack;
	*resident = *shared + usage.own;
	return mm->total_vm;
}
