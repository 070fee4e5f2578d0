/* SPDX-License-Identifier: GPL-2.0 */
/* The vector registers belong to the program. */
#ifndef DPDK_RTE_MEMCPY_H
#define DPDK_RTE_MEMCPY_H

#include <string.h>

#define rte_memcpy memcpy

#endif
