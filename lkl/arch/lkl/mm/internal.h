/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the files of this folder share. The enclave's address range holds, from the bottom:
 *
 *	programs that need low addresses	ENCLAVE_FLOOR
 *	the measured pages			ENCLAVE_IMAGE
 *	the bitmap of committed pages		ENCLAVE_BITMAP
 *	struct pages				LKL_MEMMAP
 *	the page allocator's memory		lkl_ram_start
 *	all other mappings of all programs	lkl_ram_end, up to TASK_SIZE
 */
#ifndef LKL_MM_INTERNAL_H
#define LKL_MM_INTERNAL_H

#include <linux/mm.h>
#include <enclave/pages.h>
#include <asm/memory.h>

extern unsigned long lkl_ram_start, lkl_ram_end;

#define committed_bitmap ((unsigned long *)ENCLAVE_BITMAP)

static inline bool is_committed(unsigned long address)
{
	return test_bit(PHYS_PFN(address), committed_bitmap);
}

/* The first such page from `start` on, or `end`. */
static inline unsigned long next_committed(unsigned long start, unsigned long end)
{
	return PFN_PHYS(find_next_bit(committed_bitmap, PHYS_PFN(end), PHYS_PFN(start)));
}

static inline unsigned long next_uncommitted(unsigned long start, unsigned long end)
{
	return PFN_PHYS(find_next_zero_bit(committed_bitmap, PHYS_PFN(end), PHYS_PFN(start)));
}

/* Sets [from, to) to each run of committed pages in [start, end). */
#define for_each_committed_run(from, to, start, end) \
	for (from = next_committed(start, end);      \
	     from < (end) && (to = next_uncommitted(from, end)); from = next_committed(to, end))

/* A direct mapping shows the program memory of the kernel's, at the address that it already has. */
static inline bool is_kernel_ram(unsigned long address)
{
	return address >= lkl_ram_start && address < lkl_ram_end;
}

static inline bool is_direct(const struct vm_area_struct *vma)
{
	return is_kernel_ram(vma->vm_start);
}

/* Rounds a range from a system call to pages. False if it is misaligned or wraps. */
static inline bool page_range(unsigned long start, unsigned long size, unsigned long *end)
{
	*end = start + PAGE_ALIGN(size);
	return PAGE_ALIGNED(start) && *end >= start && (*end > start || !size);
}

/* budget.c */
void budget_commit_memmap(unsigned long start, unsigned long end);
void budget_open(unsigned long pages);
int budget_charge(unsigned long pages);
void budget_refund(unsigned long pages);

/* space.c */
enum placement {
	PLACE_HIGH,
	PLACE_32BIT,
	PLACE_TO_GROW
};

bool space_contains(unsigned long start, unsigned long end);
bool space_is_available(const struct mm_struct *mm, unsigned long start, unsigned long end);
bool space_claim(struct mm_struct *mm, unsigned long start, unsigned long end);
unsigned long space_allocate(struct mm_struct *mm, unsigned long size, enum placement placement);
void space_release(struct mm_struct *mm, unsigned long start, unsigned long end);
void space_quarantine(unsigned long address);
unsigned long space_suggest_brk(void);

/* commit.c */
#define MAX_ZERO_RUN SZ_2M
#define MAX_FILE_RUN SZ_256K

unsigned int enforced_permissions(const struct vm_area_struct *vma);
int commit_run(struct vm_area_struct *vma, unsigned long start, unsigned long end,
	       const void *source);
bool is_pinned(unsigned long address);
int wait_until_unpinned(unsigned long start, unsigned long end);
void decommit(struct mm_struct *mm, unsigned long start, unsigned long end);
void change_permissions(unsigned long start, unsigned long end, unsigned int old, unsigned int new);

/* vma.c: mmap_lock is held for writing. */
bool is_mapped(struct mm_struct *mm, unsigned long start, unsigned long end);
int hold_backing(struct vm_area_struct *vma);
void destroy_vma(struct vm_area_struct *vma);
struct vm_area_struct *duplicate_vma(struct vm_area_struct *vma);
void store_vma(struct vm_area_struct *vma);
void merge_vmas(struct mm_struct *mm, unsigned long start, unsigned long end);
int split_vmas(struct mm_struct *mm, unsigned long start, unsigned long end);
int remove_vmas(struct mm_struct *mm, unsigned long start, unsigned long end);

/* mmap.c */
int claim_and_clear(struct mm_struct *mm, unsigned long start, unsigned long end);

#endif
