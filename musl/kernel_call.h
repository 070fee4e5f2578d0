/* SPDX-License-Identifier: GPL-2.0 */
/* The sequence of abi/call.h, as a stand-in for `syscall` in musl's assembly and inline assembly.
 */
#ifndef KERNEL_CALL_H
#define KERNEL_CALL_H

#include "abi/call.h"

/* clang-format off */
#ifdef __ASSEMBLER__
#define KERNEL_CALL 8: lea 9f(%rip), %rcx; jmp *%gs:KERNEL_CALL_SLOT; jmp 8b; 9:
#else
#define KERNEL_CALL_QUOTE(slot) #slot
#define KERNEL_CALL_VIA(slot) \
	"8: lea 9f(%%rip), %%rcx; jmp *%%gs:" KERNEL_CALL_QUOTE(slot) "; jmp 8b; 9:"
#define KERNEL_CALL KERNEL_CALL_VIA(KERNEL_CALL_SLOT)
#endif
/* clang-format on */

#endif
