// SPDX-License-Identifier: GPL-2.0
/*
 * Feeds GCC's coverage to libFuzzer, so that the fuzzers run the code of the compiler that builds
 * the product. Unit tests share those objects, and get the empty hooks for comparisons.
 */
#include <stdint.h>

#define COUNTERS (1 << 14)

static uint8_t counters[COUNTERS] __attribute__((section("__libfuzzer_extra_counters"), used));

/* libFuzzer's own function of that name only says that it has given up this method. */
void __wrap___sanitizer_cov_trace_pc(void)
{
	uintptr_t here = (uintptr_t)__builtin_return_address(0) - (uintptr_t)counters;
	static uintptr_t previous;

	counters[(here ^ previous) % COUNTERS]++;
	previous = here >> 1;
}

#define IGNORE(hook)                                                  \
	__attribute__((weak)) void __sanitizer_cov_trace_##hook(void) \
	{                                                             \
	}

IGNORE(cmp1)
IGNORE(cmp2)
IGNORE(cmp4)
IGNORE(cmp8)
IGNORE(const_cmp1)
IGNORE(const_cmp2)
IGNORE(const_cmp4)
IGNORE(const_cmp8)
IGNORE(cmpf)
IGNORE(cmpd)
IGNORE(switch)
