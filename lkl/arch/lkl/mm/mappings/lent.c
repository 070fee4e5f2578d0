// SPDX-License-Identifier: GPL-2.0
/* The parts of the kernel's memory that programs may name in system calls. */
#include <linux/uaccess.h>
#include <asm/sections.h>

#include "mappings.h"

extern char lkl_executable_end[];

unsigned long lkl_kernel_span __ro_after_init;

unsigned long vdso_start(void)
{
	return PAGE_ALIGN((unsigned long)_etext);
}

unsigned long vdso_end(void)
{
	return (unsigned long)lkl_executable_end;
}

/* Of the kernel's memory, that means the vDSO and the rings that the process has mapped. */
bool lkl_is_lent(unsigned long start, unsigned long size)
{
	unsigned long end = start + size;

	if (!size || (start >= vdso_start() && end <= vdso_end()))
		return true;
	if (!current->mm)
		return false;

	guard(rcu)();
	while (start < end) {
		MA_STATE(cursor, &current->mm->mm_mt, start, start);

		if (!mas_walk(&cursor))
			return false;
		start = cursor.last + 1;
	}
	return true;
}

static int __init measure_span(void)
{
	lkl_kernel_span = lkl_ram_end - ENCLAVE_IMAGE;
	return 0;
}
early_initcall(measure_span);
