/* SPDX-License-Identifier: GPL-2.0 */
/* DPDK's configuration, in place of the one that meson writes. Every file includes this first. */
#ifndef DPDK_RTE_CONFIG_H
#define DPDK_RTE_CONFIG_H

#define RTE_ARCH_64 1
#define RTE_ARCH_X86 1
#define RTE_ARCH_X86_64 1
#define RTE_CACHE_LINE_SIZE 64
#define RTE_EXEC_ENV_LINUX 1
#define RTE_TOOLCHAIN_GCC 1
#define RTE_IOVA_AS_PA 1

/* DPDK sees one core. Whichever CPU owns a queue at the time also owns its pool and pool cache. */
#define RTE_MAX_LCORE 1
#define RTE_FORCE_INTRINSICS 1
#define RTE_MAX_NUMA_NODES 1
#define RTE_MEMPOOL_CACHE_MAX_SIZE 64

#define RTE_MAX_ETHPORTS 1
#define RTE_MAX_QUEUES_PER_PORT 4
#define RTE_ETHDEV_QUEUE_STAT_CNTRS 1
#define RTE_MAX_MULTI_HOST_CTRLS 1
#define RTE_PKTMBUF_HEADROOM 16
#define RTE_LOG_DP_LEVEL RTE_LOG_ERR

#define RTE_LIBRTE_I40E_16BYTE_RX_DESC 1
#define RTE_LIBRTE_I40E_QUEUE_NUM_PER_PF RTE_MAX_QUEUES_PER_PORT
#define RTE_LIBRTE_I40E_QUEUE_NUM_PER_VF 4
#define RTE_LIBRTE_I40E_QUEUE_NUM_PER_VM 4

/* Constructors become plain functions. env/eal.c calls some, and the linker drops the rest. */
#define RTE_INIT_PRIO(name, priority)  \
	void constructor_##name(void); \
	void constructor_##name(void)

#endif
