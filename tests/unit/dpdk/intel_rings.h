/* SPDX-License-Identifier: GPL-2.0 */
/* Tests on crafted descriptors that hold for both of Intel's drivers. */
#ifndef TESTS_UNIT_DPDK_INTEL_RINGS_H
#define TESTS_UNIT_DPDK_INTEL_RINGS_H

#include "dpdk/intel/geometry.h"
#include "unit/dpdk/bench.h"

typedef uint64_t descriptor[2];

/* The file that includes this one defines these for its card. */
static descriptor *rx_ring(void), *tx_ring(void);
static uint32_t rx_tail(void);
static uint64_t received_status(uint32_t size, bool last);
static const uint64_t sent_status;
static const uint32_t largest_size_field;

static unsigned int rx_head;

/* Fills the next buffer, as far as it goes, and writes the status back. */
static void write_back(const uint8_t *bytes, uint32_t size, uint64_t status)
{
	uint64_t *next = rx_ring()[rx_head];
	void *buffer = device_dma(next[0], INTEL_RX_ROOM);

	CHECK(buffer && rx_head != rx_tail());
	if (bytes)
		memcpy(buffer, bytes, size);
	next[0] = ~0ULL;
	next[1] = status;
	rx_head = (rx_head + 1) % INTEL_RX_RING_SIZE;
}

static void craft(uint32_t size, bool last)
{
	write_back(NULL, 0, received_status(size, last));
}

static unsigned int drain(void)
{
	struct dpdk_rx_frame frame;
	unsigned int count;

	for (count = 0; dpdk_rx_next(bench.queue, &frame); count++) {
		void *copy = malloc(frame.size);

		dpdk_rx_read(bench.queue, copy, frame.size);
		free(copy);
	}
	return count;
}

static enum dpdk_rx_checksum claim_for(uint64_t status)
{
	struct dpdk_rx_frame frame;

	write_back(NULL, 0, received_status(60, true) | status);
	CHECK(dpdk_rx_next(bench.queue, &frame));
	CHECK_EQ(frame.untrusted_segment_size, 0);
	return frame.untrusted_checksum;
}

static void send_bytes(uint32_t size)
{
	static const uint8_t zeros[DPDK_MAX_FRAME];

	dpdk_tx_begin(bench.queue, &(struct dpdk_tx_frame){});
	dpdk_tx_write(bench.queue, zeros, size);
	dpdk_tx_flush(bench.queue);
}

static void receives_chains_that_arrive_in_pieces(void)
{
	uint8_t sent[9728], copy[sizeof(sent)];
	struct dpdk_rx_frame frame;

	bench_open();
	for (unsigned int round = 0; round < 2000; round++) {
		uint32_t size = ETH_HLEN + random() % (sizeof(sent) - ETH_HLEN + 1);

		if (round % 4 == 0)
			size = (1 + random() % 4) * INTEL_RX_ROOM - 1 + random() % 3;
		for (uint32_t i = 0; i < size; i++)
			sent[i] = i * 251 + i / 256 + round;
		for (uint32_t at = 0, piece; at < size; at += piece) {
			CHECK(!dpdk_rx_next(bench.queue, &frame));
			piece = size - at < INTEL_RX_ROOM ? size - at : INTEL_RX_ROOM;
			write_back(sent + at, piece, received_status(piece, at + piece == size));
		}
		CHECK(dpdk_rx_pending(bench.queue) && dpdk_rx_next(bench.queue, &frame));
		CHECK_EQ(frame.size, size);
		dpdk_rx_read(bench.queue, copy, size);
		CHECK(!memcmp(copy, sent, size));
	}
}

/* A burst of these holds more buffers than the pool has spare. */
static void receives_a_ring_full_of_jumbo_frames(void)
{
	bench_open();
	for (unsigned int round = 0; round < 3; round++) {
		for (unsigned int i = 0; i < 450; i++)
			craft(INTEL_RX_ROOM, i % 5 == 4);
		CHECK_EQ(drain(), 90);
	}
}

static void rx_length_is_one_too_many(void)
{
	bench_open();
	craft(INTEL_RX_ROOM + 1, true);
	drain();
}

static void rx_length_of_a_later_buffer_is_the_largest(void)
{
	bench_open();
	craft(INTEL_RX_ROOM, false);
	craft(largest_size_field, true);
	drain();
}

static void rx_frame_is_empty(void)
{
	bench_open();
	craft(0, true);
	drain();
}

static void rx_chain_never_ends(void)
{
	bench_open();
	for (unsigned int i = 0; i <= INTEL_MAX_CHAIN; i++) {
		craft(1, false);
		CHECK_EQ(drain(), 0);
	}
}

static void rx_descriptor_changes_after_it_was_taken(void)
{
	struct dpdk_rx_frame frame;

	bench_open();
	craft(60, true);
	craft(61, true);
	CHECK(dpdk_rx_next(bench.queue, &frame));
	rx_ring()[1][1] = received_status(largest_size_field, true);
	CHECK(dpdk_rx_next(bench.queue, &frame));
	CHECK_EQ(frame.size, 61);
}

static void tx_waits_for_room_and_frees_in_order(void)
{
	unsigned int count = 0;

	bench_open();
	for (; dpdk_tx_has_room(bench.queue); count++)
		send_bytes(60);
	CHECK_EQ(count, INTEL_TX_BUFFERS - 17);
	for (unsigned int i = 1; i < count; i++)
		tx_ring()[i][1] = sent_status;
	dpdk_tx_reclaim(bench.queue);
	CHECK(!dpdk_tx_has_room(bench.queue));
	tx_ring()[0][1] = sent_status;
	dpdk_tx_reclaim(bench.queue);
	CHECK(dpdk_tx_is_empty(bench.queue));
}

static void tx_completes_what_was_never_sent(void)
{
	bench_open();
	for (unsigned int round = 0; round < 3 * INTEL_TX_RING_SIZE; round++) {
		for (unsigned int i = 0; i < INTEL_TX_RING_SIZE; i++)
			tx_ring()[i][1] = sent_status;
		dpdk_tx_reclaim(bench.queue);
		CHECK(dpdk_tx_is_empty(bench.queue));
		send_bytes(17 + random() % 9000);
		CHECK(!dpdk_tx_is_empty(bench.queue));
	}
}

static uint64_t random64(void)
{
	return (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ random();
}

/* The driver may stop or go on. The sanitiser judges what it touches. */
static void writes_back_at_random(void)
{
	uint64_t size_mask = received_status(largest_size_field, false) ^ received_status(0, false);

	bench_open();
	for (unsigned int round = 0; round < 5000; round++) {
		uint64_t status = random64();

		if (random() % 2000)
			status = (status & ~size_mask) |
				 received_status(14 + random() % 2000, random() % 2);
		rx_ring()[random() % INTEL_RX_RING_SIZE][0] = random64();
		rx_ring()[random() % 4 ? round % INTEL_RX_RING_SIZE : random() % INTEL_RX_RING_SIZE]
			 [1] = status;
		tx_ring()[random() % INTEL_TX_RING_SIZE][1] = random64() | sent_status;
		drain();
		dpdk_tx_reclaim(bench.queue);
		if (dpdk_tx_has_room(bench.queue))
			send_bytes(17 + random() % 9000);
	}
	_exit(0);
}

static void has_a_small_bar(void)
{
	bench.pci.functions[0].bars[0].size = 64 << 10;
	bench_open();
}

static void has_too_small_a_dma_window(void)
{
	bench.pci.dma_size = 1 << 20;
	CHECK_EQ(bench_try_open(), -ENOMEM);
}

/* Pointers to the heap and the stack start with these bits, and sealed ones with bit 63 too. */
static void leaves_no_pointer_in_host_memory(void)
{
	uint64_t *words = (uint64_t *)bench.dma, stack = (uintptr_t)&words;

	bench_open();
	craft(60, true);
	drain();
	send_bytes(60);
	for (size_t i = 0; i < HOST_PCI_NET_DMA_SIZE / sizeof(*words); i++) {
		uint64_t top = words[i] << 1 >> 33;

		CHECK(top != stack >> 32 && top != (uintptr_t)bench.port >> 32 &&
		      top != (uintptr_t)bench.dma >> 32);
	}
}

static bool run_ring_tests(void)
{
	bool passed = true;

	SURVIVES(receives_chains_that_arrive_in_pieces);
	SURVIVES(receives_a_ring_full_of_jumbo_frames);
	STOPS(rx_length_is_one_too_many, "beyond its end");
	STOPS(rx_length_of_a_later_buffer_is_the_largest, "beyond its end");
	STOPS(rx_frame_is_empty, "impossible size");
	STOPS(rx_chain_never_ends, "impossible number of buffers");
	SURVIVES(rx_descriptor_changes_after_it_was_taken);
	SURVIVES(tx_waits_for_room_and_frees_in_order);
	SURVIVES(tx_completes_what_was_never_sent);
	STOPS(has_a_small_bar, "too small a BAR");
	SURVIVES(has_too_small_a_dma_window);
	SURVIVES(leaves_no_pointer_in_host_memory);
	for (unsigned int seed = 0; seed < 10; seed++)
		passed &= run("writes_back_at_random", writes_back_at_random, "", seed);
	return passed;
}

#endif
