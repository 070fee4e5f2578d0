/* SPDX-License-Identifier: GPL-2.0 */
/* Vector registers for kernel code. Interrupts wait meanwhile, so any context may use them. */
#ifndef _ASM_LKL_FPU_API_H
#define _ASM_LKL_FPU_API_H

#include <linux/types.h>

void kernel_fpu_begin(void);
void kernel_fpu_end(void);
bool irq_fpu_usable(void);

#endif
