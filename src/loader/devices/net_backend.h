/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a backend of the software network card must implement. A backend carries the card's packets
 * to and from the host: through a TAP interface, or through its sockets.
 */
#ifndef LOADER_DEVICES_NET_BACKEND_H
#define LOADER_DEVICES_NET_BACKEND_H

#include <linux/if_ether.h>
#include <linux/virtio_net.h>
#include <sys/uio.h>

#include "loader/devices/device.h"

/* A packet is a struct virtio_net_hdr_v1 and then an Ethernet frame, with up to one VLAN tag. */
#define NET_MIN_PACKET (sizeof(struct virtio_net_hdr_v1) + ETH_HLEN)
#define NET_MAX_PACKET (NET_MIN_PACKET + 4 + ETH_MAX_MTU)
#define NET_MAX_PIECES 256

/* Embed this in the backend's state. Its functions run in the device process, and never wait. */
struct net_backend {
	uint64_t offloads; /* the virtio feature bits that it can serve */
	int fd; /* readable when receive() has a packet, or serve() has work */
	uint8_t default_mac[ETH_ALEN];
	unsigned int mtu;

	/* Optional. Runs first. */
	void (*start)(struct net_backend *backend);
	/* Optional. From now on, packets may use these of the offloads. */
	void (*set_offloads)(struct net_backend *backend, uint64_t offloads);
	/* Returns the packet's size, cut to the room that it had, or 0 if there is none. */
	size_t (*receive)(struct net_backend *backend, const struct iovec *iov, unsigned int count);
	/* Like a cable, this may lose the packet. */
	void (*send)(struct net_backend *backend, const struct iovec *iov, unsigned int count);
	/* Optional. Until this is called, send() may keep pointers into the buffers. */
	void (*end_batch)(struct net_backend *backend);
	/* Optional. Work that goes on while the card is stopped or full. True if there was any. */
	bool (*serve)(struct net_backend *backend);
	/* Optional. As in struct device_ops, and so in the loader. */
	void (*hand_over)(struct net_backend *backend);
};

#endif
