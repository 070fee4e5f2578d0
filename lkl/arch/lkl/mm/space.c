// SPDX-License-Identifier: GPL-2.0
/* Which process has which addresses: all of them share the enclave's one address range. */
#include <linux/maple_tree.h>
#include <linux/workqueue.h>

#include "internal.h"

/* Unmapped, but a device or a pipe still refers to the page. */
#define QUARANTINED xa_mk_value(0)
#define QUARANTINE_RECHECK (HZ / 10)
#define KERNEL_CODE xa_mk_value(1)

/* Heaps start in these slots, at the bottom, where mappings reach last. Nothing reserves them. */
#define BRK_SLOTS 128
#define BRK_SLOT_SIZE SZ_64M

/* Each entry is the mm_struct that owns the range, QUARANTINED or KERNEL_CODE. */
static DEFINE_MUTEX(space_lock);
static struct maple_tree owners =
	MTREE_INIT_EXT(owners, MT_FLAGS_ALLOC_RANGE | MT_FLAGS_LOCK_EXTERN, space_lock);

static void set_owner(unsigned long start, unsigned long end, void *owner)
{
	MA_STATE(cursor, &owners, start, end - 1);

	mas_store_gfp(&cursor, owner, GFP_KERNEL | __GFP_NOFAIL);
}

bool space_contains(unsigned long start, unsigned long end)
{
	return start < end && ((start >= ENCLAVE_FLOOR && end <= ENCLAVE_IMAGE) ||
			       (start >= lkl_ram_end && end <= TASK_SIZE));
}

static bool only_owner(const struct mm_struct *mm, unsigned long start, unsigned long end)
{
	MA_STATE(cursor, &owners, start, start);
	void *owner;

	if (!space_contains(start, end))
		return false;
	mas_for_each(&cursor, owner, end - 1)
		if (owner != mm)
			return false;
	return true;
}

/* Whether each address of the range is free or `mm`'s. */
bool space_is_available(const struct mm_struct *mm, unsigned long start, unsigned long end)
{
	guard(mutex)(&space_lock);
	return only_owner(mm, start, end);
}

bool space_claim(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	guard(mutex)(&space_lock);
	if (!only_owner(mm, start, end))
		return false;
	set_owner(start, end, mm);
	return true;
}

static unsigned long lowest_gap(unsigned long low, unsigned long high, unsigned long size)
{
	MA_STATE(cursor, &owners, 0, 0);

	return low >= high || mas_empty_area(&cursor, low, high - 1, size) ? 0 : cursor.index;
}

static unsigned long highest_gap(unsigned long low, unsigned long high, unsigned long size)
{
	MA_STATE(cursor, &owners, 0, 0);

	return low >= high || mas_empty_area_rev(&cursor, low, high - 1, size) ? 0 : cursor.index;
}

static unsigned long find_gap(unsigned long low, unsigned long high, unsigned long size)
{
	return highest_gap(max(low, lkl_ram_end), min(high, TASK_SIZE), size) ?:
		       highest_gap(max(low, ENCLAVE_FLOOR), min(high, ENCLAVE_IMAGE), size);
}

/* At the end of the reach that mappings come to last, so not in one that was just unmapped. */
static unsigned long claim_for_code(unsigned long near, unsigned long size)
{
	unsigned long start, high = (near + SZ_1G) & PAGE_MASK;

	guard(mutex)(&space_lock);
	if (near < ENCLAVE_IMAGE)
		start = find_gap(0, min(high, (unsigned long)ENCLAVE_IMAGE), size);
	else
		start = lowest_gap(max(high - SZ_2G, lkl_ram_end), min(high, TASK_SIZE), size);
	if (start)
		set_owner(start, start + size, KERNEL_CODE);
	return start;
}

unsigned long lkl_alloc_code(unsigned long near, unsigned long size)
{
	unsigned long start;

	if (budget_charge(PHYS_PFN(size)))
		return 0;
	start = claim_for_code(near, size);
	if (start)
		pages_commit_copy(start, PHYS_PFN(size), NULL, PAGES_ALL);
	else
		budget_refund(PHYS_PFN(size));
	return start;
}

void lkl_free_code(unsigned long start, unsigned long size)
{
	pages_release(start, PHYS_PFN(size));
	budget_refund(PHYS_PFN(size));
	guard(mutex)(&space_lock);
	set_owner(start, start + size, NULL);
}

/* Returns 0 if there is no room. */
unsigned long space_allocate(struct mm_struct *mm, unsigned long size, enum placement placement)
{
	unsigned long start = 0;

	guard(mutex)(&space_lock);
	if (placement == PLACE_TO_GROW)
		start = lowest_gap(lkl_ram_end + (unsigned long)BRK_SLOTS * BRK_SLOT_SIZE,
				   TASK_SIZE, size);
	if (!start)
		start = placement == PLACE_32BIT ? find_gap(SZ_1G, ENCLAVE_IMAGE, size) :
						   find_gap(lkl_ram_end, TASK_SIZE, size);
	if (start)
		set_owner(start, start + size, mm);
	return start;
}

/* Frees those addresses of the range that are `mm`'s. */
void space_release(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	guard(mutex)(&space_lock);
	while (start < end) {
		MA_STATE(cursor, &owners, start, start);
		void *owner = mas_find(&cursor, end - 1);

		if (!owner)
			break;
		if (owner == mm)
			set_owner(max(start, cursor.index), min(end, cursor.last + 1), NULL);
		start = cursor.last + 1;
	}
}

static void recheck_quarantine(struct work_struct *work)
{
	unsigned long address = 0;
	bool waiting = false;

	guard(mutex)(&space_lock);
	for (;;) {
		MA_STATE(cursor, &owners, address, address);
		void *owner = mas_find(&cursor, TASK_SIZE);

		if (!owner)
			break;
		address = cursor.last + 1;
		if (owner != QUARANTINED)
			continue;
		if (is_pinned(cursor.index)) {
			waiting = true;
			continue;
		}
		pages_release(cursor.index, 1);
		budget_refund(1);
		set_owner(cursor.index, address, NULL);
	}
	if (waiting)
		schedule_delayed_work(to_delayed_work(work), QUARANTINE_RECHECK);
}

/* Takes over one committed page, and releases it when its last reference has gone. */
void space_quarantine(unsigned long address)
{
	static DECLARE_DELAYED_WORK(recheck, recheck_quarantine);

	guard(mutex)(&space_lock);
	set_owner(address, address + PAGE_SIZE, QUARANTINED);
	schedule_delayed_work(&recheck, QUARANTINE_RECHECK);
}

/* If the room is taken after all, brk() fails and malloc() turns to mmap(). */
unsigned long space_suggest_brk(void)
{
	static unsigned long slot;

	guard(mutex)(&space_lock);
	slot = (slot + 1) % BRK_SLOTS;
	return lowest_gap(lkl_ram_end + slot * BRK_SLOT_SIZE, TASK_SIZE, BRK_SLOT_SIZE) ?:
											  lkl_ram_end;
}
