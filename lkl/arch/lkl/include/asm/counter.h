/* SPDX-License-Identifier: GPL-2.0 */
/* The time stamp counter, on a processor that may not let an enclave read it. */
#ifndef _ASM_LKL_COUNTER_H
#define _ASM_LKL_COUNTER_H

#include <enclave/sgx1.h>
#include <asm/vdso/clock.h>

/* Use this: on SGX1 get_cycles() gives the same, but at the cost of an exception. */
static inline u64 lkl_cycles(void)
{
	return enclave_is_sgx1() ? lkl_steady_cycles() : get_cycles();
}

#endif
