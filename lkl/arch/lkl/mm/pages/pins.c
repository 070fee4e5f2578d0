// SPDX-License-Identifier: GPL-2.0
/* References to the pages of programs. Such a page gets a struct page only when it needs one. */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "internal.h"
#include <mm/internal.h>

#define DESCRIBED_SIZE PFN_PHYS(PAGES_PER_MEMMAP_PAGE)
/* Some pin was, since the page last had none. */
#define PG_pinned_for_writing PG_owner_priv_1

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

/* For a committed page, whose range is locked. Fails with -ENOMEM for lack of budget. */
int pin_page(unsigned long address, unsigned int gup_flags)
{
	struct page *page = virt_to_page(address);

	if (!is_kernel_ram(address)) {
		if (!has_struct_page(address) && commit_struct_pages(address))
			return -ENOMEM;
		if (gup_flags & FOLL_WRITE)
			set_bit(PG_pinned_for_writing, &page->flags);
		else if (page_ref_count(page) == 1)
			clear_bit(PG_pinned_for_writing, &page->flags);
	}
	return try_grab_folio(page_folio(page), 1, gup_flags) ? -EFAULT : 0;
}

static enum rights rights_of_pins(const struct page *page)
{
	if (page_ref_count(page) == 1)
		return RIGHTS_NONE;
	return test_bit(PG_pinned_for_writing, &page->flags) ? RIGHTS_WRITE : RIGHTS_READ;
}

unsigned long next_pinned_beyond(unsigned long start, unsigned long end, enum rights rights)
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
			    rights_of_pins(virt_to_page(at)) > rights)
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

/* Until no pin needs more than `rights`. Those who reuse the addresses leave it none. */
int wait_for_pins(unsigned long start, unsigned long end, enum rights rights)
{
	unsigned long deadline = jiffies + PIN_PATIENCE;
	int error = 0;

	while (!error && (start = next_pinned_beyond(start, end, rights)) < end)
		error = pause_for_pins(deadline);
	return error;
}
