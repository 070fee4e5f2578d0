/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The only way to reach host memory.
 *
 * Some processors leak stale enclave data through accesses to host memory that are not aligned
 * 8-byte units (CVE-2022-21233, CVE-2022-21166). So memory is read in such units, and a narrower
 * store first flushes the fill buffers and is then fenced.
 *
 * Each function is also a compiler barrier, and x86 keeps loads in order and stores in order.
 */
#ifndef ENCLAVE_HOSTMEM_H
#define ENCLAVE_HOSTMEM_H

#include <linux/types.h>

#ifdef __CHECKER__
#define __host __attribute__((noderef, address_space(__host)))
#define __host_cast __attribute__((force))
#else
#define __host
#define __host_cast
#endif

/* NULL unless the range is wholly outside the enclave, and starts on a multiple of 8. */
void __host *host_range(__u64 untrusted_address, __u64 untrusted_size);

/* Any alignment and size. Bytes that share a unit with either end are read and written back. */
void copy_from_host(void *to, const void __host *from, unsigned long size);
void copy_to_host(void __host *to, const void *from, unsigned long size);
void clear_host(void __host *to, unsigned long size);

#define DEFINE_HOST_LOAD(name, type)                                                   \
	static inline type name(const volatile void __host *from)                      \
	{                                                                              \
		type value;                                                            \
		__asm__ volatile("mov (%1), %0" : "=r"(value) : "r"(from) : "memory"); \
		return value;                                                          \
	}

/* Device registers are read at their natural width. */
DEFINE_HOST_LOAD(host_mmio_read8, __u8)
DEFINE_HOST_LOAD(host_mmio_read16, __u16)
DEFINE_HOST_LOAD(host_mmio_read32, __u32)
DEFINE_HOST_LOAD(host_read64, __u64)

/* A naturally aligned field of memory, taken from one load of the unit around it. */
#define DEFINE_HOST_FIELD_LOAD(name, type)                                                         \
	static inline type name(const volatile void __host *from)                                  \
	{                                                                                          \
		unsigned long skew = (__host_cast unsigned long)from & 7;                          \
		return (type)(host_read64((const volatile char __host *)from - skew) >> skew * 8); \
	}

DEFINE_HOST_FIELD_LOAD(host_read8, __u8)
DEFINE_HOST_FIELD_LOAD(host_read16, __u16)
DEFINE_HOST_FIELD_LOAD(host_read32, __u32)

static inline void host_write64(volatile void __host *to, __u64 value)
{
	__asm__ volatile("mov %1, (%0)" : : "r"(to), "r"(value) : "memory");
}

/* For memory and registers alike. These are full fences too. VERW wants a data selector. */
#define DEFINE_HOST_FENCED_STORE(name, type)                                           \
	static inline void name(volatile void __host *to, type value)                  \
	{                                                                              \
		__u16 selector;                                                        \
		__asm__ volatile("mov %%ss, %0; verw %0; mov %2, (%1); mfence; lfence" \
				 : "=m"(selector)                                      \
				 : "r"(to), "r"(value)                                 \
				 : "memory", "cc");                                    \
	}

DEFINE_HOST_FENCED_STORE(host_write8, __u8)
DEFINE_HOST_FENCED_STORE(host_write16, __u16)
DEFINE_HOST_FENCED_STORE(host_write32, __u32)

/* Orders earlier stores before later loads, as a need-wake-up check requires. */
static inline void host_fence(void)
{
	__asm__ volatile("lock addl $0, -4(%%rsp)" : : : "memory", "cc");
}

#endif
