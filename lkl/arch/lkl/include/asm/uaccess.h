/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's access to a program's memory. It waits for the process's turn (asm/turn.h), adds
 * pages that are mapped but not yet there, and fails on any others.
 */
#ifndef _ASM_LKL_UACCESS_H
#define _ASM_LKL_UACCESS_H

#include <linux/errno.h>
#include <asm/extable.h>
#include <asm/processor.h>
#include <asm/turn.h>

/* The bytes from ENCLAVE_IMAGE on that are the kernel's. */
extern unsigned long lkl_kernel_span;

/* Whether the program has these bytes mapped, or they are the vDSO's. Any context. */
bool lkl_is_lent(unsigned long start, unsigned long size);

/*
 * Never host memory: the host would see, or choose, what the kernel copies. Nor the kernel's own,
 * where a pointer that was cut to 32 bits may well point. A store that starts below it ends at the
 * kernel's code, which is read-only.
 */
#define __access_ok __access_ok
static inline int __access_ok(const void __user *pointer, unsigned long size)
{
	unsigned long start = (unsigned long)pointer;

	return size <= TASK_SIZE && start <= TASK_SIZE - size &&
	       (likely(start - ENCLAVE_IMAGE >= lkl_kernel_span) || lkl_is_lent(start, size));
}

#include <asm-generic/access_ok.h>

/* Runs `instruction` and clears %[error], unless it faults. */
#define LKL_MAY_FAULT(instruction)         \
	"1: " instruction "\n"             \
	"xor %[error], %[error]\n"         \
	"2:\n"                             \
	".pushsection __ex_table, \"a\"\n" \
	".balign 8\n"                      \
	".quad 1b, 2b\n"                   \
	".popsection\n"

unsigned long lkl_copy_user(void *to, const void *from, unsigned long size);
unsigned long lkl_copy_user_again(void *to, const void *from, unsigned long size);
unsigned long lkl_copy_user_exactly(void *to, const void *from, unsigned long size);
unsigned long lkl_clear_user(void __user *to, unsigned long size);

#define __clear_user __clear_user
static inline unsigned long __clear_user(void __user *to, unsigned long size)
{
	return lkl_has_turn() ? lkl_clear_user(to, size) : size;
}

static inline unsigned long raw_copy_from_user(void *to, const void __user *from,
					       unsigned long size)
{
	return lkl_has_turn() ? lkl_copy_user(to, (__force const void *)from, size) : size;
}

static inline unsigned long raw_copy_to_user(void __user *to, const void *from, unsigned long size)
{
	return lkl_has_turn() ? lkl_copy_user((__force void *)to, from, size) : size;
}

#define INLINE_COPY_FROM_USER
#define INLINE_COPY_TO_USER

#define lkl_load_user(type, from, to)                                               \
	({                                                                          \
		int __lkl_error = -EFAULT;                                          \
		type __lkl_value = 0;                                               \
		asm volatile(LKL_MAY_FAULT("mov %[source], %[value]")               \
			     : [error] "+r"(__lkl_error), [value] "+r"(__lkl_value) \
			     : [source] "m"(*(__force const type *)(from))          \
			     : "cc");                                               \
		__builtin_memcpy(to, &__lkl_value, sizeof(type));                   \
		__lkl_error;                                                        \
	})

#define lkl_store_user(type, to, from)                                                         \
	({                                                                                     \
		int __lkl_error = -EFAULT;                                                     \
		type __lkl_value;                                                              \
		__builtin_memcpy(&__lkl_value, from, sizeof(type));                            \
		asm volatile(LKL_MAY_FAULT("mov %[value], %[target]")                          \
			     : [error] "+r"(__lkl_error), [target] "=m"(*(__force type *)(to)) \
			     : [value] "r"(__lkl_value)                                        \
			     : "cc");                                                          \
		__lkl_error;                                                                   \
	})

#define lkl_access_by_size(access, size, user, kernel) \
	((size) == 1 ? access(u8, user, kernel) :      \
	 (size) == 2 ? access(u16, user, kernel) :     \
	 (size) == 4 ? access(u32, user, kernel) :     \
		       access(u64, user, kernel))

#define __get_user_fn __get_user_fn
static __always_inline int __get_user_fn(size_t size, const void __user *from, void *to)
{
	if (!lkl_has_turn()) {
		__builtin_memset(to, 0, size);
		return -EFAULT;
	}
	return lkl_access_by_size(lkl_load_user, size, from, to);
}

#define __put_user_fn __put_user_fn
static __always_inline int __put_user_fn(size_t size, void __user *to, const void *from)
{
	return lkl_has_turn() ? lkl_access_by_size(lkl_store_user, size, to, from) : -EFAULT;
}

#include <asm-generic/uaccess.h>

#endif
