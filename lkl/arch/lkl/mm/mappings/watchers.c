// SPDX-License-Identifier: GPL-2.0
/*
 * Tells those who keep records about a program's code what happens to its mappings. They build on
 * mm/, which so need not know them.
 */
#include <asm/code.h>

#include "mappings.h"

static struct lkl_code_watcher *first __ro_after_init;

void __init lkl_watch_code(struct lkl_code_watcher *watcher)
{
	watcher->next = first;
	first = watcher;
}

#define call_each(hook, ...)                                                             \
	for (struct lkl_code_watcher *watcher = first; watcher; watcher = watcher->next) \
		if (watcher->hook)                                                       \
	watcher->hook(__VA_ARGS__)

void watchers_restore(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	call_each(restore, vma, start, end);
}

void watchers_forget(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	call_each(forget, vma, start, end);
}

void watchers_conceal(struct vm_area_struct *vma, unsigned long address, u8 *page)
{
	call_each(conceal, vma, address, page);
}

void watchers_fork(struct mm_struct *parent, struct mm_struct *child)
{
	call_each(fork, parent, child);
}

void watchers_free_records(void *records)
{
	call_each(free_records, records);
}
