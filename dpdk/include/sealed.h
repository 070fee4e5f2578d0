/* SPDX-License-Identifier: GPL-2.0 */
/*
 * DPDK never holds a usable pointer to host memory. Its addresses of rings, buffers and registers
 * are sealed: bit 63 is set and bit 56 is clear, which no paging mode accepts. So upstream code
 * that would touch the host without enclave/hostmem.h faults instead.
 */
#ifndef DPDK_SEALED_H
#define DPDK_SEALED_H

#include <stdint.h>

#include "enclave/hostmem.h"

#define SEAL (1UL << 63)

static inline void *seal(void __host *memory)
{
	return (void *)((__host_cast uintptr_t)memory | SEAL);
}

/* For addresses in the DMA window. */
static inline void __host *unseal(const void *sealed)
{
	return (__host_cast void __host *)((uintptr_t)sealed & ~SEAL);
}

/* For addresses in a BAR. An access outside the BAR, or a misaligned one, ends the run. */
uint32_t sealed_register_read(const volatile void *sealed, unsigned int width);
void sealed_register_write(volatile void *sealed, unsigned int width, uint32_t value);
void sealed_doorbell_ring(volatile void *sealed, unsigned int width, uint32_t value);

/* Ends the run. The text completes "the network card ...". */
void card_misbehaved(const char *how) __attribute__((__noreturn__));

#endif
