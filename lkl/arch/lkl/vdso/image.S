/* SPDX-License-Identifier: GPL-2.0 */
/* The vDSO's ELF file, in the enclave image. */
#include <linux/linkage.h>

	.section .vdso, "ax"
	.balign 4096
SYM_DATA_START(lkl_vdso)
	.incbin "arch/lkl/vdso/vdso.so"
SYM_DATA_END(lkl_vdso)
