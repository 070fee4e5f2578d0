/* SPDX-License-Identifier: GPL-2.0 */
/* Frame pointers for x86's assembly, so that a backtrace can pass through it. */
#ifndef _ASM_LKL_FRAME_H
#define _ASM_LKL_FRAME_H

/* clang-format off */
#define FRAME_BEGIN push %rbp; mov %rsp, %rbp
#define FRAME_END pop %rbp
/* clang-format on */

#endif
