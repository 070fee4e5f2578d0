/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_LKL_ENTRY_COMMON_H
#define _ASM_LKL_ENTRY_COMMON_H

/* Interrupts have no stack of their own. */
#define on_thread_stack() true

#endif
