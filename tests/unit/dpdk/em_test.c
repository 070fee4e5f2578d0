// SPDX-License-Identifier: GPL-2.0
/* The hardened em driver against just enough of an 82574's registers, and crafted descriptors. */
#include "unit/dpdk/intel_rings.h"

enum {
	STATUS = 0x8,
	EECD = 0x10,
	EERD = 0x14,
	MDIC = 0x20,
	ITR = 0xc4,
	IMS = 0xd0,
	IMC = 0xd8,
	EEMNGCTL = 0x1010,
	RDBAL = 0x2800,
	RDT = 0x2818,
	TDBAL = 0x3800,
};

#define RECEIVE_CAUSE (1 << 20)
#define IGNORE_CHECKSUM (0x04ULL << 32)
#define UDP_VERIFIED (0x10ULL << 32)
#define TCP_VERIFIED (0x20ULL << 32)
#define BAD_L4_CHECKSUM (0x20ULL << 40)

static bool link_is_up = true;

static uint32_t *reg(uint32_t offset)
{
	return (uint32_t *)((char *)bench.device->bars[0] + offset);
}

static uint16_t phy_register(unsigned int number)
{
	const uint16_t values[32] = { [1] = link_is_up ? 0x24 : 0, [2] = 0x0141, [3] = 0x0cb1 };

	return values[number];
}

static uint32_t read_register(struct device *device __attribute__((unused)), unsigned int bar,
			      uint32_t offset, unsigned int width)
{
	uint32_t value = *reg(offset);

	CHECK(bar == 0 && width == 4);
	switch (offset) {
	case STATUS:
		return link_is_up ? 0x83 : 0;
	case EECD: /* loaded */
		return 1 << 9;
	case EERD: /* the words sum to 0xbaba */
		return 2 | (value >> 2 == 0x3f ? 0xbabaU << 16 : 0);
	case MDIC:
		return 1 << 28 | (value & 0x0fff0000) | phy_register(value >> 16 & 31);
	case EEMNGCTL: /* configured */
		return 1 << 18;
	}
	return value;
}

static void write_register(struct device *device __attribute__((unused)), unsigned int bar,
			   uint32_t offset, unsigned int width, uint32_t value)
{
	CHECK(bar == 0 && width == 4);
	if (offset == IMC)
		*reg(IMS) &= ~value;
	else
		*reg(offset) = offset == IMS ? *reg(IMS) | value : value;
}

static void plug_in(void)
{
	static const struct device_ops ops = { .read = read_register, .write = write_register };
	static struct device device = {
		.ops = &ops,
		.bar_sizes[0] = 128 << 10,
		.dma_size = HOST_PCI_NET_DMA_SIZE,
	};

	device_set_identity(&device, 0x8086, 0x10d3, 0x020000, 0);
	bench_plug_in(&device);
}

static descriptor *ring_at(uint32_t offset)
{
	return device_dma(*reg(offset) | (uint64_t)*reg(offset + 4) << 32, *reg(offset + 8));
}

static descriptor *rx_ring(void)
{
	return ring_at(RDBAL);
}

static descriptor *tx_ring(void)
{
	return ring_at(TDBAL);
}

static uint32_t rx_tail(void)
{
	return *reg(RDT);
}

static uint64_t received_status(uint32_t size, bool last)
{
	return size | (last ? 3ULL : 1ULL) << 32;
}

static const uint64_t sent_status = 1ULL << 32;
static const uint32_t largest_size_field = 0xffff;

static void reports_the_card(void)
{
	bench.cpus = 8;
	bench_open();
	CHECK(!strcmp(bench.info.driver, "net_e1000_em"));
	CHECK(bench.info.real && bench.info.tx_checksum && !bench.info.tx_segmentation);
	CHECK_EQ(bench.info.queue_count, 1);
	CHECK_EQ(bench.info.max_mtu, 9212);
	CHECK_EQ(dpdk_port_set_mtu(bench.port, 9212), 0);
	CHECK_EQ(dpdk_port_set_mtu(bench.port, 9213), -EINVAL);
}

static void refuses_a_family_that_is_not_hardened(void)
{
	memcpy(&bench.pci.functions[0].config[PCI_DEVICE_ID], "\x0e\x10", 2);
	CHECK_EQ(bench_try_open(), -ENODEV);
}

static void believes_only_a_checksum_that_was_verified(void)
{
	bench_open();
	CHECK_EQ(claim_for(TCP_VERIFIED), DPDK_RX_CHECKSUM_GOOD);
	CHECK_EQ(claim_for(UDP_VERIFIED), DPDK_RX_CHECKSUM_GOOD);
	CHECK_EQ(claim_for(0), DPDK_RX_CHECKSUM_UNKNOWN);
	CHECK_EQ(claim_for(TCP_VERIFIED | IGNORE_CHECKSUM), DPDK_RX_CHECKSUM_UNKNOWN);
	CHECK_EQ(claim_for(TCP_VERIFIED | BAD_L4_CHECKSUM), DPDK_RX_CHECKSUM_UNKNOWN);
}

static void interrupts_only_while_armed(void)
{
	bench_open();
	CHECK_EQ(*reg(IMS), 0);
	CHECK(*reg(ITR) * 256 <= 50000);
	dpdk_port_arm(bench.port, true);
	CHECK_EQ(*reg(IMS), RECEIVE_CAUSE);
	dpdk_port_arm(bench.port, false);
	CHECK_EQ(*reg(IMS), 0);
}

static void follows_the_link(void)
{
	unsigned int again_us;

	bench_open();
	for (unsigned int i = 0; i < 6; i++) {
		link_is_up = i % 3;
		CHECK_EQ(dpdk_port_watch(bench.port, &again_us), link_is_up);
	}
}

static uint32_t lie_now_and_then(uint32_t offset __attribute__((unused)), uint32_t value)
{
	return random() % 64 ? value : (uint32_t)random64();
}

static void reads_registers_at_random(void)
{
	unsigned int again_us;

	bench.on_register_read = lie_now_and_then;
	if (!bench_try_open())
		dpdk_port_watch(bench.port, &again_us);
	_exit(0);
}

int main(void)
{
	bool passed;

	bench.plug_in = plug_in;
	passed = run_ring_tests();
	SURVIVES(reports_the_card);
	SURVIVES(refuses_a_family_that_is_not_hardened);
	SURVIVES(believes_only_a_checksum_that_was_verified);
	SURVIVES(interrupts_only_while_armed);
	SURVIVES(follows_the_link);
	for (unsigned int seed = 0; seed < 100; seed++)
		passed &= run("reads_registers_at_random", reads_registers_at_random, "", seed);
	return !passed;
}
