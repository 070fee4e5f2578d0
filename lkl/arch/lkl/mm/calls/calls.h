/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this folder share. Unless it says otherwise, the caller holds mmap_lock. */
#ifndef LKL_MM_CALLS_H
#define LKL_MM_CALLS_H

#include "../turns/turns.h"

DEFINE_GUARD(mmap_read_lock, struct mm_struct *, mmap_read_lock(_T), mmap_read_unlock(_T))
DEFINE_GUARD(mmap_write_lock, struct mm_struct *, mmap_write_lock(_T), mmap_write_unlock(_T))

#define ANY_FIXED (MAP_FIXED | MAP_FIXED_NOREPLACE)

/* Rounds a range from a system call to pages. False if it is misaligned or wraps. */
static inline bool page_range(unsigned long start, unsigned long size, unsigned long *end)
{
	*end = start + PAGE_ALIGN(size);
	return PAGE_ALIGNED(start) && *end >= start && (*end > start || !size);
}

/* populate.c */

/*
 * Removes the cause of one of the failures that turns.h lists, and returns 0. Returns any other,
 * and -ENOMEM for a task that is being killed. The range is what the attempt was for.
 */
int overcome(int error, struct vm_area_struct *vma, unsigned long start, unsigned long end);
/* Copies a page as its process has it. Fails with -ENOMEM or -EFAULT. */
int read_mapped_page(struct vm_area_struct *vma, unsigned long address, void *to);

/* ranges.c: these take mmap_lock. */

/* Gets the part of the caller's range that lies in one mapping, which it may split. */
typedef int (*action_t)(struct vm_area_struct *vma, unsigned long start, unsigned long end,
			unsigned long argument);

/* They act on all that is mapped, and then report a hole. The second changes no mapping. */
int change_mappings(unsigned long start, unsigned long size, action_t action,
		    unsigned long argument);
int visit_mappings(unsigned long start, unsigned long size, action_t action,
		   unsigned long argument);

/* For an action: makes its part a mapping of its own, or returns NULL. */
struct vm_area_struct *isolate(struct vm_area_struct *vma, unsigned long start, unsigned long end);

/* mmap.c */

/* The arguments of mmap(), and some that only the kernel has. */
struct mapping_request {
	struct file *file;
	unsigned long address, size, prot, flags, pgoff;
	vm_flags_t vm_flags;
	/* Of the address that is chosen, if more than a page. */
	unsigned long alignment;
	enum placement placement;
	/* The caller sees to the pages that were kept at its addresses. */
	bool is_placeholder;
};

unsigned long map_request(const struct mapping_request *request);
/* Gives a mapping that has just claimed these addresses what was kept there. */
void reuse_pages(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		 bool is_loading);
bool may_map_more(struct mm_struct *mm, unsigned long size);
unsigned long refuse_for_addresses(bool is_writable);

/* unmap.c */
int unmap_range(struct mm_struct *mm, unsigned long start, unsigned long end);
/* Makes room for a fixed mapping that needs addresses that nobody else uses. */
int clear_range(struct mm_struct *mm, unsigned long start, unsigned long end);
void remove_shared(struct mm_struct *mm, unsigned long start, unsigned long end);

/* fixed.c: puts a private mapping in place, whatever is there. A failure leaves it unused. */
int replace_range(struct vm_area_struct *vma);

/* advise.c */
int discard_private(struct vm_area_struct *vma, unsigned long start, unsigned long end);

/* mprotect.c: for a whole mapping. */
int set_protection(struct vm_area_struct *vma, vm_flags_t access);

/* remote.c and forced.c: for bytes within one page. The second takes mmap_lock. */
bool store_in_page(struct vm_area_struct *vma, unsigned long address, const void *data,
		   size_t size);
bool force_store(struct mm_struct *mm, unsigned long address, const void *data, size_t size);

/* mincore.c: the range is locked and settled. Zeros that nobody asked for do not count. */
bool is_resident(struct vm_area_struct *vma, unsigned long address);

/* mlock.c: 0, or the error for a process that may not lock this much more. */
int check_lock_limit(struct mm_struct *mm, unsigned long size);
void mark_locked(struct vm_area_struct *vma, unsigned long start, unsigned long end);

/* proc_usage.c */
struct residence {
	unsigned long pages, clean;
};

struct residence residence_of(struct vm_area_struct *vma);
unsigned long visible_pages(const struct vm_area_struct *vma);

/* elf_core.c: as linux_binfmt.core_dump. */
struct coredump_params;

int write_core(struct coredump_params *dump);

/* elf_stack.c: mmap_lock is not held. Leaves the program's stack pointer in mm->start_stack. */
struct linux_binprm;

struct program_facts {
	unsigned long headers, header_count, entry, interpreter_base;
};

int build_stack(struct linux_binprm *bprm, const struct program_facts *facts);

/*
 * sgx1.c. In the SGX1 layout every page of the heaps can be reached at all times, and none faults.
 * So a page is committed, which here means filled, before its mapping becomes accessible. In the
 * SGX2 layout these do nothing.
 */

/* Makes pages ready for the accesses that these VM_ flags allow. -ENOMEM, -ENOSPC or -EIO. */
int sgx1_fill(struct vm_area_struct *vma, unsigned long start, unsigned long end,
	      vm_flags_t access);
/* Likewise, for all that is accessible in a range. */
int sgx1_fill_range(struct mm_struct *mm, unsigned long start, unsigned long end);
/* Where there is no way back, so that failure kills. */
void sgx1_refill(struct mm_struct *mm, unsigned long start, unsigned long end);
/* For an exec that is past its point of no return. */
void sgx1_kill_for_lack_of_memory(void);

#endif
