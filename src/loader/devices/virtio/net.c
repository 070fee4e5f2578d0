// SPDX-License-Identifier: GPL-2.0
/* A virtio network card, whose backend reads and writes the driver's buffers in place. */
#include "loader/devices/virtio/net.h"

#include <stdlib.h>
#include <string.h>

#include "loader/devices/virtio/pci.h"
#include "loader/wake.h"

#define CLASS_ETHERNET 0x020000
#define RX_QUEUE 0
#define TX_QUEUE 1
/* For each poll, so that neither direction holds up the other's acknowledgements. */
#define BUDGET 48
#define BYTE_BUDGET (250 << 10)

_Static_assert(VIRTQUEUE_MAX_SIZE <= NET_MAX_PIECES,
	       "a packet may lie in all of a queue's buffers");

struct card {
	struct virtio_device virtio;
	struct net_backend *backend;
	uint8_t mac[ETH_ALEN];
	bool starved; /* of receive buffers: the backend must queue meanwhile */
	bool reminded;
	uint16_t offered_at_reminder;
};

static void running_changed(struct virtio_device *virtio)
{
	struct card *card = (struct card *)virtio;

	card->starved = true;
	if (virtio->running && card->backend->set_offloads)
		card->backend->set_offloads(card->backend,
					    virtio->state.features & card->backend->offloads);
}

static bool transmit(struct card *card)
{
	struct virtqueue *queue = &card->virtio.state.queues[TX_QUEUE];
	struct virtqueue_pieces packet;
	unsigned int count;
	size_t bytes = 0;

	for (count = 0; count < BUDGET && bytes < BYTE_BUDGET; count++) {
		packet.count = packet.size = 0;
		if (!virtqueue_peek(queue, 0, false, &packet))
			break;
		card->virtio.device.counters->out++;
		bytes += packet.size;
		card->backend->send(card->backend, packet.iov, packet.count);
		virtqueue_use(queue, 0);
	}
	if (count && card->backend->end_batch)
		card->backend->end_batch(card->backend);
	if (count && virtqueue_publish(queue))
		wake_any_cpu();
	return count;
}

/*
 * The size of a packet is known only once it is read, so there must be more room than any needs.
 * ends[i] is the room in the buffers up to and including number i.
 */
static bool find_room(struct virtqueue *queue, struct virtqueue_pieces *room, size_t *ends)
{
	room->count = room->size = 0;
	for (unsigned int i = 0; room->size <= NET_MAX_PACKET; i++) {
		if (!virtqueue_peek(queue, i, true, room))
			return false;
		ends[i] = room->size;
	}
	return true;
}

/* Keeps the doorbell quiet, unless we are waiting for buffers. */
static bool await_room(struct card *card, struct virtqueue_pieces *room, size_t *ends)
{
	struct virtqueue *queue = &card->virtio.state.queues[RX_QUEUE];
	bool starved = !find_room(queue, room, ends);

	if (starved != card->starved) {
		card->starved = starved;
		virtqueue_want_doorbell(queue, starved);
		if (starved)
			return await_room(card, room, ends);
	}
	return !starved;
}

static void deliver(struct virtqueue *queue, const struct virtqueue_pieces *room,
		    const size_t *ends, size_t size)
{
	uint16_t count = 0;

	if (room->iov[0].iov_len < sizeof(struct virtio_net_hdr_v1))
		device_fail("the virtio driver passed a buffer that cannot hold a header");
	for (size_t start = 0; start < size; start = ends[count++])
		virtqueue_use(queue, (size < ends[count] ? size : ends[count]) - start);
	memcpy((char *)room->iov[0].iov_base + offsetof(struct virtio_net_hdr_v1, num_buffers),
	       &count, sizeof(count));
}

static bool receive(struct card *card)
{
	struct virtqueue *queue = &card->virtio.state.queues[RX_QUEUE];
	struct virtqueue_pieces room;
	size_t ends[VIRTQUEUE_MAX_SIZE], bytes = 0;
	unsigned int count;

	for (count = 0; count < BUDGET && bytes < BYTE_BUDGET && await_room(card, &room, ends);
	     count++) {
		size_t size = card->backend->receive(card->backend, room.iov, room.count);

		if (!size)
			break;
		if (size < NET_MIN_PACKET || size > NET_MAX_PACKET)
			continue;
		card->virtio.device.counters->in++;
		bytes += size;
		deliver(queue, &room, ends, size);
		if (virtqueue_publish(queue) && !wake_any_cpu())
			card->virtio.device.wants_reminder = true;
	}
	return count;
}

/*
 * A CPU that runs a computing thread does not poll, and packets would wait for its tick. The driver
 * replaces each buffer that it takes, which shows whether it has looked.
 */
static void card_remind(struct device *device)
{
	struct card *card = (struct card *)device;
	const struct virtqueue *queue = &card->virtio.state.queues[RX_QUEUE];
	uint16_t offered;

	if (!card->virtio.running)
		return;
	offered = __atomic_load_n(&queue->avail->idx, __ATOMIC_RELAXED);
	if ((uint16_t)(offered - queue->next) == queue->size)
		return;
	if (offered != card->offered_at_reminder || !card->reminded) {
		card->offered_at_reminder = offered;
		card->reminded = device->wants_reminder = true;
		return;
	}
	card->reminded = false;
	if (!wake_any_cpu())
		wake_interrupt_cpu(0);
}

static bool card_poll(struct device *device)
{
	struct card *card = (struct card *)device;
	bool worked = card->virtio.running && transmit(card);

	if (card->backend->serve)
		worked |= card->backend->serve(card->backend);
	return (card->virtio.running && receive(card)) || worked;
}

static int card_wait_fd(struct device *device)
{
	struct card *card = (struct card *)device;

	if (card->backend->serve || (card->virtio.running && !card->starved))
		return card->backend->fd;
	return -1;
}

static void card_start(struct device *device)
{
	struct net_backend *backend = ((struct card *)device)->backend;

	if (backend->start)
		backend->start(backend);
}

static void card_hand_over(struct device *device)
{
	struct net_backend *backend = ((struct card *)device)->backend;

	if (backend->hand_over)
		backend->hand_over(backend);
}

static const struct device_ops card_ops = {
	.hand_over = card_hand_over,
	.start = card_start,
	.read = virtio_pci_read,
	.write = virtio_pci_write,
	.poll = card_poll,
	.wait_fd = card_wait_fd,
	.remind = card_remind,
};

struct device *virtio_net_open(struct net_backend *backend, const uint8_t mac[ETH_ALEN],
			       struct device_error *error)
{
	struct card *card = calloc(1, sizeof(*card));
	struct virtio_device *virtio;

	if (!card) {
		device_error_set(error, "out of memory for the network card");
		return NULL;
	}
	card->backend = backend;
	memcpy(card->mac, mac, ETH_ALEN);

	virtio = &card->virtio;
	virtio->device.ops = &card_ops;
	virtio->device.dma_size = HOST_PCI_NET_DMA_SIZE + HOST_PCI_NET_SPARE_SIZE;
	virtio->offered_features = backend->offloads | 1 << VIRTIO_NET_F_MAC;
	virtio->required_features = 1 << VIRTIO_NET_F_MRG_RXBUF;
	/* No feature is offered that has a field after the address. */
	virtio->config = card->mac;
	virtio->config_size = sizeof(card->mac);
	virtio->running_changed = running_changed;
	virtio_pci_init(virtio, VIRTIO_ID_NET, CLASS_ETHERNET);
	return &virtio->device;
}
