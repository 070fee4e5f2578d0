// SPDX-License-Identifier: GPL-2.0
/* The Internet checksum, 64 bits at a time. */
#include <linux/unaligned.h>
#include <net/checksum.h>

#define BLOCK 64

unsigned int do_csum(const unsigned char *bytes, int size)
{
	/* Two chains, so that the additions of one block overlap. */
	u64 even = 0, odd = 0, tail = 0;
	unsigned __int128 sum;

	for (; size >= BLOCK; size -= BLOCK, bytes += BLOCK)
		asm("add 0(%2), %0; adc 8(%2), %0; adc 16(%2), %0; adc 24(%2), %0; adc $0, %0\n"
		    "add 32(%2), %1; adc 40(%2), %1; adc 48(%2), %1; adc 56(%2), %1; adc $0, %1"
		    : "+&r"(even), "+&r"(odd)
		    : "r"(bytes), "m"(*(const char(*)[BLOCK])bytes)
		    : "cc");
	sum = (unsigned __int128)even + odd;
	for (; size >= 8; size -= 8, bytes += 8)
		sum += get_unaligned((const u64 *)bytes);
	while (size > 0)
		tail = tail << 8 | bytes[--size];
	sum += tail;

	even = (u64)(sum >> 64) + ((u64)sum >> 32) + (u32)sum;
	while (even >> 16)
		even = (even >> 16) + (u16)even;
	return even;
}
