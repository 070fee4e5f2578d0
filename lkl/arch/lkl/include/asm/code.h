/* SPDX-License-Identifier: GPL-2.0 */
/* What mm/ offers to those who change a program's code, or keep records about it. */
#ifndef _ASM_LKL_CODE_H
#define _ASM_LKL_CODE_H

#include <linux/mm_types.h>

/* Addresses within 1 GiB of `near`, that no process can map over. Or 0. */
unsigned long lkl_alloc_code(unsigned long near, unsigned long size);
/* Makes the page at one of those writable and executable. Fails with -ENOMEM. */
int lkl_commit_code(unsigned long address);
void lkl_free_code(unsigned long start, unsigned long size);

/*
 * A private mapping of a file has room for a pointer to records. All mappings that show the file at
 * the same addresses have the same room, which lasts as long as any of their pages do.
 */
void **lkl_code_records(struct vm_area_struct *vma);

/* Copies code as the process has it. The caller holds mmap_lock. */
int lkl_read_code(struct vm_area_struct *vma, unsigned long address, void *to, size_t size);

/*
 * Calls `change` while the page at `address` is writable. The caller holds mmap_lock. Relatives may
 * get the change too, and the page may lose it at any time, so the code must do the same either
 * way.
 */
int lkl_change_code(struct vm_area_struct *vma, unsigned long address, void (*change)(void *),
		    void *argument);

/* From now on, pages of private mappings may hold a debugger's breakpoints, and must stay. */
void lkl_expect_breakpoints(void);

/* Any hook may be NULL. Those that get a mapping have mmap_lock for writing. */
struct lkl_code_watcher {
	/* Part of a mapping is about to move or to change its protection. */
	void (*restore)(struct vm_area_struct *vma, unsigned long start, unsigned long end);
	/* Likewise, or to vanish. It may not sleep. */
	void (*forget)(struct vm_area_struct *vma, unsigned long start, unsigned long end);
	/* Takes the watcher's changes out of a copy of the page at `address`. Any mmap_lock will
	 * do. */
	void (*conceal)(struct vm_area_struct *vma, unsigned long address, u8 *page);
	/* The child has got its parent's mappings. */
	void (*fork)(struct mm_struct *parent, struct mm_struct *child);
	/* Gets what lkl_code_records() pointed to, which nobody can reach any more. */
	void (*free_records)(void *records);
	struct lkl_code_watcher *next;
};

/* From an early initcall, before there is any process. */
void lkl_watch_code(struct lkl_code_watcher *watcher);

#endif
