// SPDX-License-Identifier: GPL-2.0
/* Sets up an ethdev port with one pair of queues, and copies frames between it and the enclave. */
#include <errno.h>
#include <string.h>

#include <rte_ethdev.h>
#include <rte_malloc.h>
#include <rte_mbuf.h>
#include <rte_memzone.h>

#include "dpdk/env/env.h"
#include "dpdk/port.h"
#include "sealed.h"

/* Four hold the largest frame. The odd cache line spreads their heads over the cache's sets. */
#define BUFFER_SIZE (16384 + RTE_CACHE_LINE_SIZE)
#define BUFFER_ROOM (BUFFER_SIZE - RTE_PKTMBUF_HEADROOM)
#define MAX_FRAME_BUFFERS ((DPDK_MAX_FRAME + BUFFER_ROOM - 1) / BUFFER_ROOM)

#define RING_SIZE 256
#define BURST 32
/* The driver refills its ring while we hold a burst, whose last frame may run past it. */
#define RX_BUFFERS (RING_SIZE + 2 * BURST)
/* So a frame that found buffers finds descriptors. */
#define TX_BUFFERS RING_SIZE

_Static_assert((RX_BUFFERS + TX_BUFFERS) * BUFFER_SIZE + 16 * HOST_PCI_PAGE_SIZE <=
		       HOST_PCI_NET_DMA_SIZE,
	       "the buffers and rings must fit the DMA window");

#define RX_OFFLOADS                                                  \
	(RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_TCP_CKSUM | \
	 RTE_ETH_RX_OFFLOAD_UDP_CKSUM | RTE_ETH_RX_OFFLOAD_TCP_LRO)
#define TX_CHECKSUMS (RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM)
#define TX_OFFLOADS (RTE_ETH_TX_OFFLOAD_MULTI_SEGS | TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_TCP_TSO)

struct dpdk_port {
	uint16_t id;
	struct {
		struct rte_mbuf *frames[BURST];
		uint16_t next, count;
		struct rte_mbuf *current;
		/* Where dpdk_rx_read() goes on. */
		struct rte_mbuf *buffer;
		uint32_t offset;
	} rx __rte_cache_aligned;
	struct {
		struct rte_mempool *pool;
		struct rte_mbuf *frames[BURST];
		uint16_t count;
		struct rte_mbuf *buffer; /* the last one of the last frame */
	} tx __rte_cache_aligned;
};

/*
 * The headers are in the enclave, and only the buffers outside. Drivers forget on receive that a
 * buffer is external, so these mbufs must never be cloned or attached: DPDK would then look for a
 * header in front of the buffer.
 */
static struct rte_mempool *create_pool(const char *name, unsigned int count)
{
	const struct rte_memzone *zone =
		rte_memzone_reserve(name, count * BUFFER_SIZE, 0, RTE_MEMZONE_IOVA_CONTIG);
	struct rte_pktmbuf_extmem buffers;

	if (!zone)
		return NULL;
	buffers = (struct rte_pktmbuf_extmem){
		.buf_ptr = zone->addr,
		.buf_iova = zone->iova,
		.buf_len = zone->len,
		.elt_size = BUFFER_SIZE,
	};
	return rte_pktmbuf_pool_create_extbuf(name, count, RTE_MEMPOOL_CACHE_MAX_SIZE, 0,
					      BUFFER_SIZE, 0, &buffers, 1);
}

static int configure(struct dpdk_port *port, struct dpdk_port_info *info)
{
	struct rte_eth_conf conf = { .rxmode.mtu = RTE_ETHER_MTU };
	struct rte_eth_dev_info card;
	int error = rte_eth_dev_info_get(port->id, &card);

	if (error)
		return error;
	conf.rxmode.offloads = card.rx_offload_capa & RX_OFFLOADS;
	conf.txmode.offloads = card.tx_offload_capa & TX_OFFLOADS;
	conf.rxmode.max_lro_pkt_size = card.max_lro_pkt_size;

	info->driver = card.driver_name;
	info->max_mtu = card.max_mtu;
	info->tx_checksum = (conf.txmode.offloads & TX_CHECKSUMS) == TX_CHECKSUMS;
	info->tx_segmentation =
		info->tx_checksum && conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_TCP_TSO;
	return rte_eth_dev_configure(port->id, 1, 1, &conf);
}

static int start(struct dpdk_port *port)
{
	struct rte_mempool *rx_pool = create_pool("rx", RX_BUFFERS);
	int error;

	port->tx.pool = create_pool("tx", TX_BUFFERS);
	if (!rx_pool || !port->tx.pool)
		return -ENOMEM;
	error = rte_eth_rx_queue_setup(port->id, 0, RING_SIZE, 0, NULL, rx_pool) ?:
			rte_eth_tx_queue_setup(port->id, 0, RING_SIZE, 0, NULL)	 ?:
			rte_eth_dev_start(port->id)				 ?:
			rte_eth_dev_rx_intr_enable(port->id, 0);
	if (error)
		return error;
	/* Starting discards what arrived meanwhile, and only a burst replaces those buffers. */
	port->rx.count = rte_eth_rx_burst(port->id, 0, port->rx.frames, BURST);
	return 0;
}

int dpdk_port_open(const struct pci_function *function, struct dpdk_port **opened,
		   struct dpdk_port_info *info)
{
	struct rte_ether_addr mac;
	struct dpdk_port *port;
	int id, error;

	env_init();
	id = env_probe(function);
	if (id < 0)
		return id;
	port = rte_zmalloc(NULL, sizeof(*port), 0);
	if (!port)
		return -ENOMEM;
	port->id = id;
	error = configure(port, info) ?: start(port) ?: rte_eth_macaddr_get(id, &mac);
	if (error)
		return error == -ENOMEM ? -ENOMEM : -EIO;
	memcpy(info->untrusted_mac, mac.addr_bytes, sizeof(info->untrusted_mac));
	*opened = port;
	return 0;
}

int dpdk_port_set_mtu(struct dpdk_port *port, unsigned int mtu)
{
	return mtu > UINT16_MAX ? -EINVAL : rte_eth_dev_set_mtu(port->id, mtu);
}

bool dpdk_rx_pending(const struct dpdk_port *port)
{
	return __atomic_load_n(&port->rx.next, __ATOMIC_RELAXED) !=
		       __atomic_load_n(&port->rx.count, __ATOMIC_RELAXED) ||
	       rte_eth_rx_descriptor_status(port->id, 0, 0) == RTE_ETH_RX_DESC_DONE;
}

/* Not every driver compares the lengths that its card reports with the buffers. */
static void check_lengths(const struct rte_mbuf *frame)
{
	uint32_t total = 0;

	for (const struct rte_mbuf *buffer = frame; buffer; buffer = buffer->next) {
		if (buffer->data_off + buffer->data_len > buffer->buf_len)
			card_misbehaved("reported more bytes than a buffer holds");
		total += buffer->data_len;
	}
	if (total != frame->pkt_len || total < RTE_ETHER_HDR_LEN || total > DPDK_MAX_FRAME)
		card_misbehaved("delivered a frame of an impossible size");
}

static enum dpdk_rx_checksum checksum_claim(const struct rte_mbuf *frame)
{
	switch (frame->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) {
	case RTE_MBUF_F_RX_L4_CKSUM_GOOD:
		return DPDK_RX_CHECKSUM_GOOD;
	case RTE_MBUF_F_RX_L4_CKSUM_NONE:
		return DPDK_RX_CHECKSUM_OMITTED;
	default:
		return DPDK_RX_CHECKSUM_UNKNOWN;
	}
}

bool dpdk_rx_next(struct dpdk_port *port, struct dpdk_rx_frame *frame)
{
	struct rte_mbuf *mbuf;

	rte_pktmbuf_free(port->rx.current);
	port->rx.current = port->rx.buffer = NULL;
	if (port->rx.next == port->rx.count) {
		if (!dpdk_rx_pending(port))
			return false;
		port->rx.count = rte_eth_rx_burst(port->id, 0, port->rx.frames, BURST);
		port->rx.next = 0;
		if (!port->rx.count)
			return false;
	}

	mbuf = port->rx.frames[port->rx.next++];
	check_lengths(mbuf);
	port->rx.current = port->rx.buffer = mbuf;
	port->rx.offset = 0;
	frame->size = mbuf->pkt_len;
	frame->untrusted_checksum = checksum_claim(mbuf);
	frame->untrusted_segment_size = mbuf->ol_flags & RTE_MBUF_F_RX_LRO ? mbuf->tso_segsz : 0;
	return true;
}

static char __host *buffer_data(const struct rte_mbuf *buffer)
{
	return (char __host *)unseal(buffer->buf_addr) + buffer->data_off;
}

void dpdk_rx_read(struct dpdk_port *port, void *to, uint32_t size)
{
	while (size) {
		struct rte_mbuf *buffer = port->rx.buffer;
		uint32_t piece;

		RTE_VERIFY(buffer);
		piece = RTE_MIN(size, buffer->data_len - port->rx.offset);
		copy_from_host(to, buffer_data(buffer) + port->rx.offset, piece);
		to = (char *)to + piece;
		size -= piece;
		port->rx.offset += piece;
		if (port->rx.offset == buffer->data_len) {
			port->rx.buffer = buffer->next;
			port->rx.offset = 0;
		}
	}
}

bool dpdk_tx_has_room(const struct dpdk_port *port)
{
	return rte_mempool_avail_count(port->tx.pool) >= MAX_FRAME_BUFFERS;
}

bool dpdk_tx_is_empty(const struct dpdk_port *port)
{
	return rte_mempool_full(port->tx.pool);
}

void dpdk_tx_reclaim(struct dpdk_port *port)
{
	rte_eth_tx_done_cleanup(port->id, 0, 0);
}

static struct rte_mbuf *take_buffer(struct dpdk_port *port)
{
	port->tx.buffer = rte_pktmbuf_alloc(port->tx.pool);
	RTE_VERIFY(port->tx.buffer);
	return port->tx.buffer;
}

void dpdk_tx_begin(struct dpdk_port *port, const struct dpdk_tx_frame *frame)
{
	static const uint64_t flags[] = {
		[DPDK_TX_UDP_CHECKSUM] = RTE_MBUF_F_TX_UDP_CKSUM,
		[DPDK_TX_TCP_CHECKSUM] = RTE_MBUF_F_TX_TCP_CKSUM,
		[DPDK_TX_TCP_SEGMENTS] = RTE_MBUF_F_TX_TCP_CKSUM | RTE_MBUF_F_TX_TCP_SEG,
	};
	struct rte_mbuf *mbuf;

	if (port->tx.count == BURST)
		dpdk_tx_flush(port);
	mbuf = take_buffer(port);
	port->tx.frames[port->tx.count++] = mbuf;
	if (frame->offload == DPDK_TX_PLAIN)
		return;
	mbuf->ol_flags |= flags[frame->offload];
	mbuf->ol_flags |= frame->ipv6 ? RTE_MBUF_F_TX_IPV6 : RTE_MBUF_F_TX_IPV4;
	mbuf->l2_len = frame->link_header_size;
	mbuf->l3_len = frame->ip_header_size;
	mbuf->l4_len = frame->tcp_header_size;
	mbuf->tso_segsz = frame->segment_size;
}

void dpdk_tx_write(struct dpdk_port *port, const void *from, uint32_t size)
{
	struct rte_mbuf *frame = port->tx.frames[port->tx.count - 1];

	frame->pkt_len += size;
	while (size) {
		struct rte_mbuf *buffer = port->tx.buffer;
		uint32_t piece;

		if (buffer->data_len == BUFFER_ROOM) {
			buffer->next = take_buffer(port);
			buffer = buffer->next;
			frame->nb_segs++;
		}
		piece = RTE_MIN(size, (uint32_t)(BUFFER_ROOM - buffer->data_len));
		copy_to_host(buffer_data(buffer) + buffer->data_len, from, piece);
		buffer->data_len += piece;
		from = (const char *)from + piece;
		size -= piece;
	}
}

void dpdk_tx_flush(struct dpdk_port *port)
{
	uint16_t sent = rte_eth_tx_burst(port->id, 0, port->tx.frames, port->tx.count);

	RTE_VERIFY(sent == port->tx.count);
	port->tx.count = 0;
	dpdk_tx_reclaim(port);
}
