/* SPDX-License-Identifier: GPL-2.0 */
/* Locked instructions, which are full barriers. The register gives each its width. */
#ifndef _ASM_LKL_CMPXCHG_H
#define _ASM_LKL_CMPXCHG_H

#include <linux/compiler.h>
#include <asm/alternative.h>

#define lkl_exchange(instruction, ptr, value)                         \
	({                                                            \
		__unqual_scalar_typeof(*(ptr)) exchanged__ = (value); \
		asm volatile(instruction " %0, %1"                    \
			     : "+r"(exchanged__), "+m"(*(ptr))        \
			     :                                        \
			     : "memory", "cc");                       \
		exchanged__;                                          \
	})

#define lkl_try_cmpxchg(prefix, ptr, expected, value)                                 \
	({                                                                            \
		typeof(ptr) expected__ = (typeof(ptr))(expected);                     \
		__unqual_scalar_typeof(*(ptr)) seen__ = *expected__, new__ = (value); \
		bool swapped__;                                                       \
		asm volatile(prefix "cmpxchg %3, %1" CC_SET(z)                        \
			     : CC_OUT(z)(swapped__), "+m"(*(ptr)), "+a"(seen__)       \
			     : "r"(new__)                                             \
			     : "memory");                                             \
		if (unlikely(!swapped__))                                             \
			*expected__ = seen__;                                         \
		likely(swapped__);                                                    \
	})

#define lkl_cmpxchg(prefix, ptr, expected, value)                                        \
	({                                                                               \
		__unqual_scalar_typeof(*(ptr)) found__ = (expected), wanted__ = (value); \
		asm volatile(prefix "cmpxchg %2, %0"                                     \
			     : "+m"(*(ptr)), "+a"(found__)                               \
			     : "r"(wanted__)                                             \
			     : "memory", "cc");                                          \
		found__;                                                                 \
	})

#define xadd(ptr, value) lkl_exchange(LOCK_PREFIX "xadd", ptr, value)
#define arch_xchg(ptr, value) lkl_exchange("xchg", ptr, value)
#define arch_try_cmpxchg(ptr, expected, value) lkl_try_cmpxchg(LOCK_PREFIX, ptr, expected, value)
#define arch_cmpxchg(ptr, expected, value) lkl_cmpxchg(LOCK_PREFIX, ptr, expected, value)
#define arch_cmpxchg_local(ptr, expected, value) lkl_cmpxchg("", ptr, expected, value)
#define arch_try_cmpxchg64 arch_try_cmpxchg
#define arch_cmpxchg64 arch_cmpxchg
#define arch_cmpxchg64_local arch_cmpxchg_local

#endif
