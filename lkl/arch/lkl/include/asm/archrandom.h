/* SPDX-License-Identifier: GPL-2.0 */
/* Randomness comes from the processor, whatever the host's CPUID table says. */
#ifndef _ASM_LKL_ARCHRANDOM_H
#define _ASM_LKL_ARCHRANDOM_H

#include <linux/types.h>

size_t arch_get_random_longs(unsigned long *words, size_t count);
size_t arch_get_random_seed_longs(unsigned long *words, size_t count);

#endif
