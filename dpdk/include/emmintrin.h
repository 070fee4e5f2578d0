/* SPDX-License-Identifier: GPL-2.0 */
/* The intrinsics that DPDK's headers use. The compiler's own need the vector registers enabled. */
#ifndef DPDK_EMMINTRIN_H
#define DPDK_EMMINTRIN_H

#define _mm_lfence() __asm__ volatile("lfence" : : : "memory")
#define _mm_mfence() __asm__ volatile("mfence" : : : "memory")
#define _mm_sfence() __asm__ volatile("sfence" : : : "memory")
#define _mm_pause() __asm__ volatile("pause" : : : "memory")

#endif
