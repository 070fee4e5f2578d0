/* SPDX-License-Identifier: GPL-2.0 */
/* What the generic vDSO code needs of us. */
#ifndef _ASM_LKL_VDSO_GETTIMEOFDAY_H
#define _ASM_LKL_VDSO_GETTIMEOFDAY_H

#include <abi/call.h>
#include <asm/unistd.h>

#define VDSO_HAS_CLOCK_GETRES 1
#define VDSO_HAS_TIME 1

static __always_inline long vdso_call_kernel(long number, long first, void *second)
{
	asm volatile("0: lea 1f(%%rip), %%rcx; jmp *%%gs:%c[slot]; jmp 0b; 1:"
		     : "+a"(number)
		     : "D"(first), "S"(second), [slot] "i"(KERNEL_CALL_SLOT)
		     : "rcx", "r11", "memory");
	return number;
}

#define clock_gettime_fallback(clock, time) vdso_call_kernel(__NR_clock_gettime, clock, time)
#define clock_getres_fallback(clock, time) vdso_call_kernel(__NR_clock_getres, clock, time)
#define gettimeofday_fallback(time, zone) vdso_call_kernel(__NR_gettimeofday, (long)(time), zone)

/* Macros, because asm/vdso/clock.h needs the header that includes this one. */
#define __arch_get_hw_counter(mode, data) lkl_steady_cycles()
#define __arch_get_vdso_data() (vcpu_read(vdso_data)->clocks)

#endif
