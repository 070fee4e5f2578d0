/* SPDX-License-Identifier: GPL-2.0 */
/* All that the headers borrowed from x86 need of it: this kernel never patches itself. */
#ifndef _ASM_LKL_ALTERNATIVE_H
#define _ASM_LKL_ALTERNATIVE_H

#include <asm/asm.h>

#define LOCK_PREFIX "lock; "

#endif
