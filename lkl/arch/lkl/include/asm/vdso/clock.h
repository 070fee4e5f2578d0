/* SPDX-License-Identifier: GPL-2.0 */
/* The clock that the kernel and the vDSO share. */
#ifndef _ASM_LKL_VDSO_CLOCK_H
#define _ASM_LKL_VDSO_CLOCK_H

#include <vdso/datapage.h>
#include <asm/timex.h>
#include <asm/vcpu.h>

struct lkl_vdso_data {
	struct vdso_data clocks[CS_BASES];
	/* The largest TSC value that anybody has seen. */
	u64 latest __aligned(64);
};

/* The host can set each thread's TSC as it likes. It can stall this clock, but not turn it back. */
static __always_inline u64 lkl_steady_cycles(void)
{
	u64 *latest = &vcpu_read(vdso_data)->latest;
	u64 seen = READ_ONCE(*latest), now = get_cycles();

	while (now > seen) {
		u64 found = __sync_val_compare_and_swap(latest, seen, now);

		if (found == seen)
			return now;
		seen = found;
	}
	return seen;
}

#endif
