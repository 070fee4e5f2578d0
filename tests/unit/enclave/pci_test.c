// SPDX-License-Identifier: GPL-2.0
/* The DMA window's allocator against a model, and the bounds of register accesses. */
#include <stdlib.h>

#include "check.h"
#include "enclave/pci.c"

#define PAGES 200
#define IOVA 0x5000

struct host_boot untrusted_boot;
static _Alignas(PAGE) unsigned char registers[PAGE];
/* Never mapped: the allocator must keep nothing in the window. */
static char *const base = (char *)0x100000000000;

void *host_range(__u64 address, __u64 size __attribute__((unused)))
{
	return (void *)address;
}

void copy_from_host(void *to, const void *from, unsigned long size)
{
	__builtin_memcpy(to, from, size);
}

long host_call(unsigned long call, unsigned long a, unsigned long b, unsigned long c,
	       unsigned long d)
{
	FAIL("host call %lu (%lu, %lu, %lu, %lu) for a mapped function", call, a, b, c, d);
}

static void test_registers(void)
{
	const struct pci_function *function = pci_function(0);

	CHECK(function && !pci_function(1));
	pci_register_write(function, 0, PAGE - 4, 4, 0x11223344);
	pci_register_write(function, 0, PAGE - 3, 1, 0x55);
	CHECK_EQ(pci_register_read(function, 0, PAGE - 4, 2), 0x5544);
	CHECK_EQ(pci_register_read(function, 0, PAGE - 1, 1), 0x11);

	pci_register_write(function, 0, PAGE - 3, 2, 0);
	CHECK_EQ(pci_register_read(function, 0, PAGE - 4, 4), 0x11225544);
	CHECK_EQ(pci_register_read(function, 0, PAGE, 1), 0xff);
	CHECK_EQ(pci_register_read(function, 0, -4, 4), 0xffffffff);
	CHECK_EQ(pci_register_read(function, 1, 0, 2), 0xffff);
	CHECK(!pci_doorbell(function, HOST_PCI_BARS, 0, 4));
}

static long first_fit(const int *owners, long count, long alignment)
{
	for (long first = 0; first + count <= PAGES; first++) {
		long free = 0;

		while (free < count && !owners[first + free])
			free++;
		if (free == count && (IOVA + first * PAGE) % alignment == 0)
			return first;
	}
	return -1;
}

static void test_allocator(void)
{
	int owners[PAGES] = { 0 };
	char *held[32] = { NULL };

	CHECK(!dma_window_alloc(0, 0) && !dma_window_alloc(-1, 0) && !dma_window_alloc(1, 3));
	for (int step = 0; step < 5000; step++) {
		int slot = 1 + rand() % 31;
		long count = 1 + rand() % 20, alignment = PAGE << rand() % 4, first;

		dma_window_free(held[slot]);
		for (int page = 0; page < PAGES; page++)
			owners[page] *= owners[page] != slot;

		first = first_fit(owners, count, alignment);
		held[slot] = dma_window_alloc(count * PAGE - rand() % PAGE, alignment);
		CHECK(held[slot] == (first < 0 ? NULL : base + first * PAGE));
		while (first >= 0 && count--)
			owners[first + count] = slot;
	}
	CHECK(dma_window_contains(base + 1, PAGES * PAGE - 1));
	CHECK(!dma_window_contains(base + 1, PAGES * PAGE) && !dma_window_contains(base - 1, 2));
	CHECK_EQ(dma_window_iova(base + 7), IOVA + 7);
}

int main(void)
{
	static struct host_pci pci = { .dma_iova = IOVA, .dma_size = PAGES * PAGE };

	pci.dma_address = (unsigned long)base;
	pci.function_count = 1;
	pci.functions[0].bars[0] = (struct host_pci_bar){ (unsigned long)registers, PAGE };
	untrusted_boot.pci = (unsigned long)&pci;
	CHECK(!pci_functions_init());
	test_registers();
	test_allocator();
	return 0;
}
