// SPDX-License-Identifier: GPL-2.0
/* The AF_XDP and io_uring queues, against any indices and entries. */
#include "fuzz/fuzz.h"

#include "enclave/rings/ring.c"
#include "enclave/rings/uring.c"
#include "enclave/rings/xdp.c"

static struct host_xdp_queue card;
static struct host_uring disk;

static struct {
	struct xdp_queue xdp;
	struct uring_queue uring;
	struct uring_command commands[HOST_URING_DEPTH];
	bool outstanding[HOST_URING_DEPTH];
} run, fresh;

void *host_range(__u64 address, __u64 size)
{
	return size ? (void *)address : NULL;
}

void copy_from_host(void *to, const void *from, unsigned long size)
{
	memcpy(to, from, size);
}

void copy_to_host(void *to, const void *from, unsigned long size)
{
	memcpy(to, from, size);
}

/* Each part is an allocation of its own, for the sanitiser to guard. */
static struct host_ring new_ring(size_t count, size_t entry_size)
{
	return (struct host_ring){ (uintptr_t)calloc(count, entry_size), (uintptr_t)calloc(1, 8),
				   (uintptr_t)calloc(1, 8) };
}

static void start(void)
{
	card = (struct host_xdp_queue){
		.fill = new_ring(HOST_XDP_ENTRIES, sizeof(__u64)),
		.rx = new_ring(HOST_XDP_ENTRIES, sizeof(struct xdp_desc)),
		.tx = new_ring(HOST_XDP_ENTRIES, sizeof(struct xdp_desc)),
		.sent = new_ring(HOST_XDP_ENTRIES, sizeof(__u64)),
		.frames = (uintptr_t)calloc(1, HOST_XDP_MEMORY(HOST_XDP_SMALL_FRAME)),
	};
	disk.submissions = new_ring(HOST_URING_ENTRIES, sizeof(struct io_uring_sqe));
	disk.completions = new_ring(HOST_URING_ENTRIES, sizeof(struct io_uring_cqe));
	CHECK(!xdp_attach(&fresh.xdp, &card, HOST_XDP_SMALL_FRAME));
	CHECK(!uring_attach(&fresh.uring, &disk, 0));
	xdp_rx_refill(&fresh.xdp);
}

static void host_acts(struct ring *ring, bool moves_index)
{
	__u32 *index = (__u32 *)ring->their_index;

	if (moves_index || ring->lead)
		*index += TAKE(uint32_t);
	else
		take_bytes(ring->entries + (*index)++ % ring->count * ring->entry_size,
			   ring->entry_size);
}

static void use_card(uint8_t step)
{
	uint8_t copy[HOST_XDP_SMALL_FRAME] = { 0 };
	const void *frame;
	__u32 size;

	if (step == 0 && xdp_rx_next(&run.xdp, &frame, &size) && frame)
		memcpy(copy, frame, size);
	if (step == 1)
		xdp_rx_refill(&run.xdp);
	if (step == 2 && xdp_tx_reclaim(&run.xdp)) {
		void *to = xdp_tx_begin(&run.xdp, size = TAKE(uint16_t));

		if (to)
			memcpy(to, copy, size);
	}
}

static void use_disk(uint8_t step)
{
	struct uring_command *done[2];
	uint8_t number = TAKE(uint8_t) % HOST_URING_DEPTH;

	if (step == 3 && !run.outstanding[number]) {
		run.commands[number].operation = TAKE(uint8_t) % (URING_DISCARD + 1);
		run.outstanding[number] = uring_submit(&run.uring, &run.commands[number]);
	}
	for (unsigned int i = step == 4 ? uring_collect(&run.uring, done, 2) : 0; i--;) {
		CHECK(run.outstanding[done[i] - run.commands]);
		run.outstanding[done[i] - run.commands] = false;
	}
}

static void fuzz(void)
{
	struct ring *rings[] = { &run.xdp.rx.lent,	 &run.xdp.rx.returned,
				 &run.xdp.tx.lent,	 &run.xdp.tx.returned,
				 &run.uring.submissions, &run.uring.completions };
	/* So that the indices may be about to wrap around. */
	__u32 origin = TAKE(uint32_t);

	if (!card.frames)
		start();
	run = fresh;
	for (size_t i = 0; i < 6; i++) {
		*(__u32 *)rings[i]->their_index = origin;
		rings[i]->position += origin;
		rings[i]->limit += origin;
	}
	while (input.size) {
		uint8_t step = TAKE(uint8_t);

		if (step % 8 < 3)
			use_card(step % 8);
		else if (step % 8 < 5)
			use_disk(step % 8);
		else
			host_acts(rings[step / 8 % 6], step % 8 == 5);
	}
}
