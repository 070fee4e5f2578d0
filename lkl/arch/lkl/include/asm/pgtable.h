/* SPDX-License-Identifier: GPL-2.0 */
/* There are no page tables: these are the names that generic code uses all the same. */
#ifndef _ASM_LKL_PGTABLE_H
#define _ASM_LKL_PGTABLE_H

#include <asm/page.h>
#include <asm-generic/pgtable-nopmd.h>

#define PGDIR_SHIFT 21
#define PAGE_NONE __pgprot(0)
#define PAGE_SHARED __pgprot(0)
#define PAGE_KERNEL __pgprot(0)
#define swapper_pg_dir NULL

#define VMALLOC_START 0UL
#define VMALLOC_END TASK_SIZE

extern char empty_zero_page[PAGE_SIZE];
#define ZERO_PAGE(address) virt_to_page(empty_zero_page)

#endif
