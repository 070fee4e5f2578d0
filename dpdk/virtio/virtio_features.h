/* SPDX-License-Identifier: GPL-2.0 */
/* How much of DPDK's virtio driver is hardened. The compiler drops the rest. */
#ifndef DPDK_VIRTIO_FEATURES_H
#define DPDK_VIRTIO_FEATURES_H

#define VIRTIO_REQUIRED_FEATURES \
	(1ULL << VIRTIO_F_VERSION_1 | 1ULL << VIRTIO_NET_F_MAC | 1ULL << VIRTIO_NET_F_MRG_RXBUF)

#define VIRTIO_ALLOWED_FEATURES                                              \
	(VIRTIO_REQUIRED_FEATURES | 1ULL << VIRTIO_F_IOMMU_PLATFORM |        \
	 1ULL << VIRTIO_F_ORDER_PLATFORM | 1ULL << VIRTIO_NET_F_CSUM |       \
	 1ULL << VIRTIO_NET_F_HOST_TSO4 | 1ULL << VIRTIO_NET_F_HOST_TSO6 |   \
	 1ULL << VIRTIO_NET_F_GUEST_CSUM | 1ULL << VIRTIO_NET_F_GUEST_TSO4 | \
	 1ULL << VIRTIO_NET_F_GUEST_TSO6 | 1ULL << VIRTIO_NET_F_STATUS)

#define VIRTIO_DEVARGS 0
#define VIRTIO_SECONDARY_PROCESS 0
#define VIRTIO_VECTOR_RX 0

#define VIRTIO_QUEUE_SIZE 256
/* The most receive buffers that one frame may take. */
#define VIRTIO_MAX_MERGED 16

#endif
