// SPDX-License-Identifier: GPL-2.0
/* Ranges of host memory, and copies to and from them in aligned 8-byte units. */
#include "abi/layout.h"
#include "enclave/hostmem.h"

#define UNIT 8UL
/* Below this many units a loop beats the start-up time of a string instruction. */
#define SHORT_COPY 16
/* User addresses end here even with five-level paging. */
#define HOST_ADDRESS_END (1ULL << 56)

typedef __u64 unaligned_u64 __attribute__((aligned(1), may_alias));

void __host *host_range(__u64 untrusted_address, __u64 untrusted_size)
{
	const struct enclave_params *params = (const struct enclave_params *)ENCLAVE_PARAMS;

	/* The enclave starts at 0, so all that lies above its end is the host's. */
	if (untrusted_address < params->size || untrusted_address % UNIT ||
	    untrusted_address >= HOST_ADDRESS_END ||
	    untrusted_size > HOST_ADDRESS_END - untrusted_address)
		return (void __host *)0;
	/* No access runs ahead of the check. */
	__asm__ volatile("lfence" : : : "memory");
	return (__host_cast void __host *)untrusted_address;
}

static unsigned long skew_of(const void __host *pointer)
{
	return (__host_cast unsigned long)pointer % UNIT;
}

/* How many of `size` bytes come before the next unit boundary. */
static unsigned long head_size(const void __host *pointer, unsigned long size)
{
	unsigned long head = (UNIT - skew_of(pointer)) % UNIT;

	return head < size ? head : size;
}

/* These two move `size` bytes that lie within one unit. */
static void read_part(__u8 *to, const char __host *from, unsigned long size)
{
	unsigned long skew = skew_of(from);
	__u64 unit;

	if (!size)
		return;
	for (unit = host_read64(from - skew) >> skew * 8; size; size--, unit >>= 8)
		*to++ = unit;
}

static void write_part(char __host *to, const __u8 *from, unsigned long size)
{
	unsigned long skew = skew_of(to);
	__u64 unit;

	if (!size)
		return;
	unit = host_read64(to - skew);
	for (unsigned long shift = skew * 8; size; size--, shift += 8)
		unit = (unit & ~(0xffULL << shift)) | (__u64)*from++ << shift;
	host_write64(to - skew, unit);
}

static void move_units(unsigned long to, unsigned long from, unsigned long count)
{
	__asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

void copy_from_host(void *to, const void __host *from, unsigned long size)
{
	unsigned long head = head_size(from, size), count = (size - head) / UNIT;
	const __u64 __host *source = (const __u64 __host *)((const char __host *)from + head);
	unaligned_u64 *target = (unaligned_u64 *)((char *)to + head);

	read_part(to, from, head);
	if (count >= SHORT_COPY)
		move_units((unsigned long)target, (__host_cast unsigned long)source, count);
	else
		for (unsigned long i = 0; i < count; i++)
			target[i] = host_read64(source + i);
	read_part((__u8 *)(target + count), (const char __host *)(source + count),
		  (size - head) % UNIT);
}

void copy_to_host(void __host *to, const void *from, unsigned long size)
{
	unsigned long head = head_size(to, size), count = (size - head) / UNIT;
	const unaligned_u64 *source = (const unaligned_u64 *)((const char *)from + head);
	__u64 __host *target = (__u64 __host *)((char __host *)to + head);

	write_part(to, from, head);
	if (count >= SHORT_COPY)
		move_units((__host_cast unsigned long)target, (unsigned long)source, count);
	else
		for (unsigned long i = 0; i < count; i++)
			host_write64(target + i, source[i]);
	write_part((char __host *)(target + count), (const __u8 *)(source + count),
		   (size - head) % UNIT);
}

void clear_host(void __host *to, unsigned long size)
{
	static const __u8 zeros[UNIT];
	unsigned long head = head_size(to, size), count = (size - head) / UNIT;
	char __host *next = (char __host *)to + head;

	write_part(to, zeros, head);
	__asm__ volatile("rep stosq" : "+D"(next), "+c"(count) : "a"(0UL) : "memory");
	write_part(next, zeros, (size - head) % UNIT);
}
