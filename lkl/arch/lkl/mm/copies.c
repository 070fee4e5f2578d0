// SPDX-License-Identifier: GPL-2.0
/* Saved copies of pages. A copy's `index` is the number of the page that it was made of. */
#include <linux/mm.h>
#include <linux/xarray.h>

#include "copies.h"
#include "internal.h"
#include "sgx1.h"

#define WORDS (PAGE_SIZE / sizeof(u64))
#define LINE 8

/* For each page, the copy that the last fork made. It holds no reference. */
static DEFINE_XARRAY(latest);

static bool is_counted(void *copy)
{
	return copy && !xa_is_value(copy) && copy != empty_zero_page;
}

bool copy_is_exclusive(void *copy)
{
	return is_counted(copy) && page_ref_count(virt_to_page(copy)) == 1;
}

void copy_put(void *copy)
{
	struct page *page;

	if (!is_counted(copy))
		return;
	page = virt_to_page(copy);
	if (page_ref_add_unless(page, -1, 1))
		return;
	/* A fork may still find it, and then has the last reference. */
	xa_lock(&latest);
	if (page_ref_add_unless(page, -1, 1))
		page = NULL;
	else
		__xa_cmpxchg(&latest, page->index, copy, NULL, 0);
	xa_unlock(&latest);
	if (page)
		__free_page(page);
}

static __always_inline bool lines_differ(const u64 *one, const u64 *other)
{
	u64 difference = 0;

#pragma GCC unroll 8
	for (int i = 0; i < LINE; i++)
		difference |= one[i] ^ other[i];
	return difference;
}

static bool are_equal(const u64 *one, const u64 *other)
{
	for (unsigned int i = 0; i < WORDS; i += LINE)
		if (lines_differ(one + i, other + i))
			return false;
	return true;
}

/* Relatives have most of their memory in common, and reading it costs less than writing it. */
void copy_exchange(unsigned long address, void *copy)
{
	u64 *restrict one = (u64 *)address, *restrict other = copy;

	for (unsigned int line = 0; line < WORDS; line += LINE)
		if (lines_differ(one + line, other + line))
			for (unsigned int i = line; i < line + LINE; i++)
				swap(one[i], other[i]);
}

void *copy_like(unsigned long address, void *other)
{
	struct page *page;

	if (is_counted(other) && are_equal((u64 *)address, other)) {
		page_ref_inc(virt_to_page(other));
		return other;
	}
	/* On SGX1 most pages, such as a stack's, are committed and have never been used. */
	if (enclave_is_sgx1() && are_equal((u64 *)address, (u64 *)empty_zero_page))
		return empty_zero_page;
	page = alloc_page(GFP_SAVE);
	if (!page)
		return NULL;
	page->index = PHYS_PFN(address);
	copy_page(page_address(page), (void *)address);
	return page_address(page);
}

void *copy_at_fork(unsigned long address)
{
	void *earlier, *copy;

	xa_lock(&latest);
	earlier = xa_load(&latest, PHYS_PFN(address));
	if (earlier)
		page_ref_inc(virt_to_page(earlier));
	xa_unlock(&latest);
	copy = copy_like(address, earlier);
	/* If this fails, the next fork only shares less. */
	if (copy != earlier && is_counted(copy))
		xa_store(&latest, PHYS_PFN(address), copy, GFP_SAVE);
	copy_put(earlier);
	return copy;
}
