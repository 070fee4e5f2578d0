/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_LKL_MMU_CONTEXT_H
#define _ASM_LKL_MMU_CONTEXT_H

#include <linux/mm_types.h>

#define init_new_context init_new_context
static inline int init_new_context(struct task_struct *task, struct mm_struct *mm)
{
	mutex_init(&mm->context.commit_lock);
	mm->context.patches = NULL;
	return 0;
}

#include <asm-generic/nommu_context.h>

#endif
