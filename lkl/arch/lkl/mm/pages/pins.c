// SPDX-License-Identifier: GPL-2.0
/* References to the pages of programs. Such a page gets a struct page only when it needs one. */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "internal.h"
#include <mm/internal.h>

#define DESCRIBED_SIZE PFN_PHYS(PAGES_PER_MEMMAP_PAGE)

static unsigned long memmap_page_of(unsigned long address)
{
	return __pa(virt_to_page(address)) & PAGE_MASK;
}

static unsigned int bit_of(unsigned long address)
{
	return address % CHUNK_SIZE / DESCRIBED_SIZE;
}

bool has_struct_page(unsigned long address)
{
	struct chunk *chunk;

	guard(rcu)();
	chunk = chunk_at(address);
	return chunk && test_bit_acquire(bit_of(address), &chunk->described);
}

/* A struct page of a program holds one reference for good. */
static int commit_struct_pages(unsigned long address)
{
	static struct page fresh[PAGES_PER_MEMMAP_PAGE] __page_aligned_bss;
	static DEFINE_MUTEX(lock);

	BUILD_BUG_ON(sizeof(fresh) != PAGE_SIZE);
	guard(mutex)(&lock);
	if (has_struct_page(address))
		return 0;
	if (!budget_take(1))
		return -ENOMEM;
	for (struct page *page = fresh; page < fresh + ARRAY_SIZE(fresh); page++) {
		set_page_zone(page, ZONE_NORMAL);
		init_page_count(page);
		atomic_set(&page->_mapcount, -1);
		__SetPageReserved(page);
	}
	enclave_add_copies(memmap_page_of(address), 1, fresh, PAGES_READ | PAGES_WRITE);
	set_bit(bit_of(address), &chunk_at(address)->described);
	return 0;
}

/* For a chunk without pages. */
void release_struct_pages(unsigned long chunk_start)
{
	struct chunk *chunk = chunk_at(chunk_start);
	unsigned int bit;

	if (!chunk->described)
		return;
	/* Whoever saw a page here, and so looks at its struct page, holds no other lock. */
	synchronize_rcu();
	for_each_set_bit(bit, &chunk->described, CHUNK_SIZE / DESCRIBED_SIZE) {
		enclave_remove_pages(memmap_page_of(chunk_start + bit * DESCRIBED_SIZE), 1);
		clear_bit(bit, &chunk->described);
		budget_refund(1);
	}
}

/* For a committed page. Fails with -ENOMEM for lack of budget. */
int pin_page(unsigned long address, unsigned int gup_flags)
{
	if (!is_kernel_ram(address) && !has_struct_page(address) && commit_struct_pages(address))
		return -ENOMEM;
	return try_grab_folio(page_folio(virt_to_page(address)), 1, gup_flags) ? -EFAULT : 0;
}

unsigned long next_pinned(unsigned long start, unsigned long end)
{
	unsigned long index;
	struct chunk *chunk;

	if (start >= end)
		return end;
	guard(rcu)();
	xa_for_each_range(&chunks, index, chunk, start / CHUNK_SIZE, (end - 1) / CHUNK_SIZE) {
		unsigned long stop = min(end, (index + 1) * CHUNK_SIZE);

		if (!READ_ONCE(chunk->described))
			continue;
		for (unsigned long at = max(start, index * CHUNK_SIZE); at < stop; at += PAGE_SIZE)
			if (READ_ONCE(chunk->states[PHYS_PFN(at) % CHUNK_PAGES]) &&
			    test_bit_acquire(bit_of(at), &chunk->described) &&
			    page_ref_count(virt_to_page(at)) > 1)
				return at;
	}
	return end;
}

int pause_for_pins(unsigned long deadline)
{
	if (time_after(jiffies, deadline) || fatal_signal_pending(current))
		return -EAGAIN;
	usleep_range(100, 200);
	return 0;
}

/* For callers that are about to reuse or protect these addresses. The patience is in jiffies. */
int wait_until_unpinned(unsigned long start, unsigned long end, unsigned long patience)
{
	unsigned long deadline = jiffies + patience;
	int error = 0;

	while (!error && (start = next_pinned(start, end)) < end)
		error = pause_for_pins(deadline);
	return error;
}
