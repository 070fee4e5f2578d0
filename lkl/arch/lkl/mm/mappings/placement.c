// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing addresses. Each kind of mapping has an area of its own, which starts at a random place.
 * There it takes the first gap that fits, and so most often gets pages that the last one of its
 * kind has left. In units of a 64th of the enclave, from the bottom:
 *
 *	1	left to hints
 *	2	heaps			each at a slot
 *	8	shared files		likewise
 *	48	reservations		downwards, as are all that follow
 *	2	stacks
 *	1	private files		each at new addresses, so that the old stay theirs
 *	1	other memory
 *
 * What does not fit takes any gap. On SGX1 addresses are memory, and all is packed.
 */
#include <linux/bitrev.h>
#include <asm/archrandom.h>

#include "mappings.h"

#define UNIT ((unsigned long)lkl_params->size / 64)
#define HEAP_UNITS 2
#define SHARED_FILE_UNITS 8

/* Private files come back to the same addresses after this much. */
#define FILE_WINDOW min(UNIT / 2, SZ_16G)

#define SLOT_BITS 16
/* So many are tried from the first on, and then as many that have not been tried for longest. */
#define SLOT_TRIES 64
#define SGX1_SLOTS 8

/*
 * V8 gives a random hint for each small mapping. Following one costs the host two pages of page
 * tables until the run ends, and no kept page is ever there. So each process has only a few such
 * hints followed, and then all draw on one allowance.
 */
#define SMALL_MAPPING SZ_64M
#define SCATTERED_PER_PROCESS 16
#define SCATTERED_PER_RUN 4096

/* The top of each area, or for slots the bottom. */
static unsigned long origins[PLACE_SHARED_FILE + 1] __ro_after_init;

static unsigned long any_gap(unsigned long size)
{
	unsigned long start = space_highest_gap(lkl_ram_end, HIGH_SPACE_END, size);

	return !start && enclave_is_sgx1() ? space_highest_gap(ENCLAVE_FLOOR, LOW_SPACE_END, size) :
					     start;
}

static unsigned long gap_below(unsigned long top, unsigned long size)
{
	return (enclave_is_sgx1() ? 0 : space_highest_gap(lkl_ram_end, top, size)) ?: any_gap(size);
}

static unsigned long gap_for_file(unsigned long size)
{
	static unsigned long last;
	unsigned long top = origins[PLACE_FILE];

	if (top - last > FILE_WINDOW)
		last = top;
	return last = gap_below(last, size);
}

/* Each slot halves one of the largest spans between those before it. Nothing reserves its room. */
static unsigned long try_slot(enum placement placement, unsigned int slot, unsigned long offset,
			      unsigned long size)
{
	unsigned long span = UNIT * (placement == PLACE_HEAP ? HEAP_UNITS : SHARED_FILE_UNITS);
	unsigned long start = origins[placement] + (span >> SLOT_BITS) * bitrev16(slot);
	unsigned long room = span >> fls(slot);

	if (offset > room / 2)
		offset = 0;
	return space_is_free(start - (slot ? room / 2 : 0),
			     start + offset + size + min(size, room)) ?
		       start + offset :
		       0;
}

/* In the bottom of the low heap, so that the rest stays in one piece, but above fixed programs. */
static unsigned long sgx1_slot(unsigned int slot)
{
	return max_t(unsigned long, PAGE_ALIGN(LOW_SPACE_END / 16), SZ_16M) +
	       slot % SGX1_SLOTS * PAGE_ALIGN(LOW_SPACE_END / 8 / SGX1_SLOTS);
}

static unsigned long gap_to_grow(enum placement placement, unsigned long offset, unsigned long size)
{
	static unsigned int cursor, highest = SLOT_TRIES;
	unsigned long start = 0;

	if (enclave_is_sgx1())
		return space_lowest_gap(sgx1_slot(++cursor), LOW_SPACE_END, 2 * size + SZ_1M) ?:
			       any_gap(size);
	for (unsigned int slot = 0; !start && slot < SLOT_TRIES; slot++)
		start = try_slot(placement, slot, offset, size);
	for (unsigned int tries = 0; !start && tries < SLOT_TRIES; tries++)
		start = try_slot(placement, ++cursor % highest, offset, size);
	/* So the slots stay as far apart as their number allows. */
	for (unsigned int tries = 0; !start && tries < SLOT_TRIES && highest < BIT(SLOT_BITS);
	     tries++)
		start = try_slot(placement, highest++, offset, size);
	return start ?: gap_below(origins[PLACE_RESERVATION], 2 * size) ?: any_gap(size);
}

static unsigned long find_gap(enum placement placement, unsigned long size)
{
	switch (placement) {
	case PLACE_32BIT:
		return space_highest_gap(enclave_is_sgx1() ? ENCLAVE_FLOOR : SZ_1G, LOW_SPACE_END,
					 size);
	case PLACE_HEAP:
	case PLACE_SHARED_FILE:
		return gap_to_grow(placement, 0, size);
	case PLACE_FILE:
		return gap_for_file(size);
	default:
		return gap_below(origins[placement], size);
	}
}

unsigned long place(struct lkl_owner *owner, enum placement placement, unsigned long size,
		    unsigned long alignment)
{
	guard(mutex)(&space_lock);
	return space_take(
		owner, ALIGN(find_gap(placement, size + alignment - PAGE_SIZE), alignment), size);
}

unsigned long place_shared_file(unsigned long offset, unsigned long size)
{
	guard(mutex)(&space_lock);
	return space_take(&shared_owner, gap_to_grow(PLACE_SHARED_FILE, offset, size), size);
}

static bool may_follow(struct vm_area_struct *vma, unsigned long hint, unsigned long size)
{
	static unsigned long scattered;

	if (vma->vm_file || size >= SMALL_MAPPING ||
	    !space_is_free(hint - SZ_2M, hint + size + SZ_2M))
		return true;
	return vma->vm_mm->context.scattered_hints++ < SCATTERED_PER_PROCESS ||
	       scattered++ < SCATTERED_PER_RUN;
}

unsigned long place_at_hint(struct vm_area_struct *vma, unsigned long hint, unsigned long size)
{
	hint &= PAGE_MASK;
	if (!hint)
		return 0;

	guard(mutex)(&space_lock);
	if (!space_is_free(hint, hint + size) || !may_follow(vma, hint, size))
		return 0;
	return space_take(owner_of(vma), hint, size);
}

/* On SGX1, where it does not split the free memory. Linkers leave the first 2 MiB alone. */
static unsigned long gap_for_code_in_heap(unsigned long near, unsigned long size)
{
	unsigned long high = (near + SZ_1G) & PAGE_MASK;

	if (near >= ENCLAVE_IMAGE)
		return space_highest_gap(max(high - SZ_2G, lkl_ram_end), min(high, HIGH_SPACE_END),
					 size);
	/* All of the low heap is in reach. */
	return space_lowest_gap(ENCLAVE_FLOOR, SZ_2M, size) ?:
		       space_highest_gap(ENCLAVE_FLOOR, LOW_SPACE_END, size);
}

/* At the end of the reach that mappings come to last, so not in one that was just unmapped. */
static unsigned long gap_for_code(unsigned long near, unsigned long size)
{
	unsigned long high = (near + SZ_1G) & PAGE_MASK;

	if (enclave_is_sgx1())
		return gap_for_code_in_heap(near, size);
	if (near < ENCLAVE_IMAGE)
		return space_highest_gap(ENCLAVE_FLOOR, min(high, ENCLAVE_IMAGE), size);
	/* Rounded, so that the code for many files has the same page tables. */
	return space_lowest_gap(max(ALIGN(high - SZ_2G, SZ_64M), lkl_ram_end), min(high, TASK_SIZE),
				size);
}

unsigned long place_code(unsigned long near, unsigned long size)
{
	guard(mutex)(&space_lock);
	return space_take(&code_owner, gap_for_code(near, size), size);
}

static unsigned long __init random_shift(void)
{
	unsigned long number;

	/* Ours ends the run rather than fail. */
	if (!arch_get_random_longs(&number, 1))
		BUG();
	return number % (UNIT / 2) & PAGE_MASK;
}

static int __init choose_origins(void)
{
	origins[PLACE_MEMORY] = TASK_SIZE - random_shift();
	origins[PLACE_FILE] = TASK_SIZE - UNIT - random_shift();
	origins[PLACE_STACK] = TASK_SIZE - 2 * UNIT - random_shift();
	origins[PLACE_RESERVATION] = TASK_SIZE - 4 * UNIT - random_shift();
	origins[PLACE_HEAP] = lkl_ram_end + UNIT + random_shift();
	origins[PLACE_SHARED_FILE] = origins[PLACE_HEAP] + HEAP_UNITS * UNIT + random_shift();
	return 0;
}
early_initcall(choose_origins);
