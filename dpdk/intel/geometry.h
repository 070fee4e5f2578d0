/* SPDX-License-Identifier: GPL-2.0 */
/* The rings and buffers of Intel's cards. */
#ifndef DPDK_INTEL_GEOMETRY_H
#define DPDK_INTEL_GEOMETRY_H

#define INTEL_RX_RING_SIZE 512
#define INTEL_RX_ROOM 2048
/* The most receive buffers that one frame may take: twice what any of the cards can fill. */
#define INTEL_MAX_CHAIN 16

/* A frame takes a descriptor for each buffer, and perhaps one for its offloads. */
#define INTEL_TX_BUFFERS 256
#define INTEL_TX_RING_SIZE (2 * INTEL_TX_BUFFERS)
/* So a jumbo frame or segment stays within the 8 descriptors that an i40e allows it. */
#define INTEL_TX_ROOM 4096

#endif
