/* SPDX-License-Identifier: GPL-2.0 */
/*
 * FS belongs to the program, so there is no thread-local storage. Of the variables that would be
 * there, the core's number is constant, and only set-up, which is serialised, reads rte_errno.
 */
#ifndef DPDK_RTE_PER_LCORE_H
#define DPDK_RTE_PER_LCORE_H

#include <pthread.h>

#define RTE_PER_LCORE(name) (per_lcore_##name)
#define RTE_DEFINE_PER_LCORE(type, name) __typeof__(type) per_lcore_##name
#define RTE_DECLARE_PER_LCORE(type, name) extern __typeof__(type) per_lcore_##name

#endif
