/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_LKL_MMU_H
#define _ASM_LKL_MMU_H

#include <linux/mutex.h>

typedef struct {
	/* Held, within mmap_lock, to commit pages of this address space. */
	struct mutex commit_lock;
	/* The system call sites that are patched, or NULL. */
	struct lkl_patches *patches;
} mm_context_t;

#endif
