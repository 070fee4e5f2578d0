// SPDX-License-Identifier: GPL-2.0
/* DPDK's virtio driver, against any completions and headers. */
#include <setjmp.h>

#include "fuzz/snapshot.h"
#include "unit/dpdk/bench.h"

static jmp_buf stopped;

static void stop(void)
{
	longjmp(stopped, 1);
}

static void start(void)
{
	bench_plug_in_virtio();
	bench.backend.set_offloads = cable_set_offloads;
	bench.backend.receive = cable_receive;
	bench.card->virtio.offered_features |= ALL_OFFLOADS;
	bench_open();
	bench.expected_failure = "";
	bench.on_failure = stop;
	for (struct virtqueue *queue = bench.rx; queue <= bench.tx; queue++) {
		snapshot_add(queue->desc, queue->size * sizeof(*queue->desc));
		snapshot_add(queue->avail, offsetof(struct vring_avail, ring[queue->size]));
		snapshot_add(queue->used, offsetof(struct vring_used, ring[queue->size]));
	}
	snapshot_take();
}

/* With zeros for input, this is what an honest card does. */
static void complete(struct virtqueue *queue)
{
	uint16_t slot = queue->used->idx % queue->size, id = queue->avail->ring[slot];
	struct vring_used_elem *used = &queue->used->ring[slot];

	if (queue == bench.rx) {
		struct virtio_net_hdr_v1 header = TAKE(struct virtio_net_hdr_v1);

		header.num_buffers ^= 1;
		memcpy(device_dma(queue->desc[id].addr, sizeof(header)), &header, sizeof(header));
	}
	used->id = id ^ TAKE(uint32_t);
	used->len = 100 ^ TAKE(uint32_t);
	queue->used->idx++;
}

static void receive_all(void)
{
	static uint8_t copy[DPDK_MAX_FRAME];
	struct dpdk_rx_frame frame;

	while (dpdk_rx_next(bench.queue, &frame)) {
		CHECK(frame.size >= ETH_HLEN && frame.size <= sizeof(copy));
		dpdk_rx_read(bench.queue, copy, frame.size);
	}
}

static void send_one(void)
{
	static const uint8_t frame[DPDK_MAX_FRAME];

	if (!dpdk_tx_has_room(bench.queue))
		return;
	dpdk_tx_begin(bench.queue, &(struct dpdk_tx_frame){ 0 });
	dpdk_tx_write(bench.queue, frame, 1 + TAKE(uint16_t));
	dpdk_tx_flush(bench.queue);
}

static void fuzz(void)
{
	if (!bench.queue)
		start();
	snapshot_restore();
	if (setjmp(stopped))
		return;
	while (input.size) {
		uint8_t step = TAKE(uint8_t);
		struct virtqueue *queue = step & 4 ? bench.tx : bench.rx;

		if (step % 4 == 0)
			complete(queue);
		else if (step % 4 == 1)
			queue->used->idx += TAKE(uint16_t);
		else if (step % 4 == 2)
			send_one();
		else if (queue == bench.tx)
			dpdk_tx_reclaim(bench.queue);
		else
			receive_all();
	}
}
