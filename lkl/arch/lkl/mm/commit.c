// SPDX-License-Identifier: GPL-2.0
/*
 * The pages of programs. Each lies at its address in the program, outside the page allocator, and
 * gets a struct page only when the kernel wants a reference to it.
 */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "internal.h"

#define PIN_WAIT_MS 2000

/*
 * The kernel shares these permissions, and changing them is slow. So mapped files stay writable,
 * and all that can be read can be run.
 */
unsigned int enforced_permissions(const struct vm_area_struct *vma)
{
	if (!vma_is_accessible((struct vm_area_struct *)vma))
		return 0;
	if (vma->vm_file || vma->vm_flags & VM_WRITE)
		return PAGES_ALL;
	return PAGES_READ | PAGES_EXECUTE;
}

/* Commits those pages of the range that are not yet, from `source` or as zeros. */
int commit_run(struct vm_area_struct *vma, unsigned long start, unsigned long end,
	       const void *source)
{
	struct mm_struct *mm = vma->vm_mm;
	unsigned long from = start, to;

	guard(mutex)(&mm->context.commit_lock);
	for (; (from = next_uncommitted(from, end)) < end; from = to) {
		to = next_committed(from, end);
		if (budget_charge(PHYS_PFN(to - from)))
			return -ENOMEM;
		pages_commit_copy(from, PHYS_PFN(to - from),
				  source ? source + (from - start) : NULL,
				  enforced_permissions(vma));
		add_mm_counter(mm, MM_ANONPAGES, PHYS_PFN(to - from));
	}
	return 0;
}

/* Commits at least the first page of the range, or fails. */
static int commit_from_file(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	unsigned int order = get_order(end - start);
	struct iov_iter iter;
	struct kiocb request;
	struct kvec buffer;
	ssize_t size;
	int error;

	buffer.iov_base = (void *)__get_free_pages(GFP_NOWAIT | __GFP_NOWARN, order);
	if (!buffer.iov_base) {
		order = 0;
		buffer.iov_base = (void *)__get_free_page(GFP_KERNEL);
		if (!buffer.iov_base)
			return -ENOMEM;
	}
	buffer.iov_len = min(end - start, PAGE_SIZE << order);
	iov_iter_kvec(&iter, ITER_DEST, &buffer, 1, buffer.iov_len);
	init_sync_kiocb(&request, vma->vm_file);
	request.ki_flags = 0;
	request.ki_pos = PFN_PHYS(linear_page_index(vma, start));

	size = filemap_read(&request, &iter, 0);
	if (size > 0) {
		memset(buffer.iov_base + size, 0, PAGE_ALIGN(size) - size);
		error = commit_run(vma, start, start + PAGE_ALIGN(size), buffer.iov_base);
	} else {
		error = size == -ENOMEM || size == -EINTR ? -ENOMEM : -EFAULT;
	}
	free_pages((unsigned long)buffer.iov_base, order);
	return error;
}

int lkl_populate(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	end = PAGE_ALIGN(end);
	while ((start = next_uncommitted(start, end)) < end) {
		unsigned long run = vma->vm_file ? MAX_FILE_RUN : MAX_ZERO_RUN;
		unsigned long stop = next_committed(start, min(end, start + run));
		int error;

		if (fatal_signal_pending(current))
			return -ENOMEM;
		error = vma->vm_file ? commit_from_file(vma, start, stop) :
				       commit_run(vma, start, stop, NULL);
		if (error)
			return error;
		cond_resched();
	}
	return 0;
}

static unsigned long memmap_page_of(unsigned long address)
{
	return __pa(virt_to_page(address)) & PAGE_MASK;
}

/* A struct page of a program holds one reference for good. */
static int commit_struct_pages(unsigned long memmap_page)
{
	static struct page fresh[PAGE_SIZE / sizeof(struct page)] __page_aligned_bss;
	static DEFINE_MUTEX(lock);

	BUILD_BUG_ON(sizeof(fresh) != PAGE_SIZE);
	guard(mutex)(&lock);
	if (is_committed(memmap_page))
		return 0;
	if (budget_charge(1))
		return -ENOMEM;
	for (struct page *page = fresh; page < fresh + ARRAY_SIZE(fresh); page++) {
		set_page_zone(page, ZONE_NORMAL);
		init_page_count(page);
		atomic_set(&page->_mapcount, -1);
		__SetPageReserved(page);
	}
	pages_commit_copy(memmap_page, 1, fresh, PAGES_READ | PAGES_WRITE);
	return 0;
}

int lkl_prepare_pin(struct vm_area_struct *vma, unsigned long address, unsigned long count)
{
	address &= PAGE_MASK;
	if (!vma_is_accessible(vma))
		return -EFAULT;
	if (!is_committed(address)) {
		int error = lkl_populate(vma, address, min(vma->vm_end, address + PFN_PHYS(count)));

		if (!is_committed(address))
			return error;
	}
	if (is_committed(memmap_page_of(address)))
		return 0;
	return commit_struct_pages(memmap_page_of(address));
}

bool is_pinned(unsigned long address)
{
	return is_committed(memmap_page_of(address)) && page_ref_count(virt_to_page(address)) > 1;
}

/* No page gains a first reference while mmap_lock is held for writing. */
static unsigned long next_pinned(unsigned long start, unsigned long end)
{
	while (start < end && !is_pinned(start))
		start += PAGE_SIZE;
	return start;
}

/* For callers that are about to use these addresses again. */
int wait_until_unpinned(unsigned long start, unsigned long end)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(PIN_WAIT_MS), from, to;

	for_each_committed_run(from, to, start, end) {
		while ((from = next_pinned(from, to)) < to) {
			if (time_after(jiffies, deadline) || fatal_signal_pending(current))
				return -EAGAIN;
			usleep_range(100, 200);
		}
	}
	return 0;
}

/* Pinned pages go into quarantine, and their addresses with them. */
void decommit(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	unsigned long from, to;

	update_hiwater_rss(mm);
	for_each_committed_run(from, to, start, end) {
		unsigned long pinned = next_pinned(from, to);

		if (pinned > from) {
			to = pinned;
			pages_release(from, PHYS_PFN(to - from));
			budget_refund(PHYS_PFN(to - from));
		} else {
			to = from + PAGE_SIZE;
			space_quarantine(from);
		}
		add_mm_counter(mm, MM_ANONPAGES, -PHYS_PFN(to - from));
		cond_resched();
	}
}

/* Of two enforced_permissions(), one includes the other. Pinned pages keep what a driver needs. */
void change_permissions(unsigned long start, unsigned long end, unsigned int old, unsigned int new)
{
	unsigned long from, to;

	if (old == new)
		return;
	for_each_committed_run(from, to, start, end) {
		if (new & ~old) {
			pages_extend(from, PHYS_PFN(to - from), new);
		} else if (is_pinned(from)) {
			to = from + PAGE_SIZE;
		} else {
			to = next_pinned(from, to);
			pages_restrict(from, PHYS_PFN(to - from), new);
		}
		cond_resched();
	}
}

/* A tracepoint of the MMU code, which add_mm_counter() calls regardless. */
void mm_trace_rss_stat(struct mm_struct *mm, int member)
{
}
