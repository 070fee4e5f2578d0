/* SPDX-License-Identifier: GPL-2.0 */
/* Every file of Intel's drivers includes this first. */
#ifndef DPDK_INTEL_PRELUDE_H
#define DPDK_INTEL_PRELUDE_H

#include <rte_log.h>

/* Messages that are never shown would still be loaded and measured at the start of every run. */
#define rte_log(level, type, ...) \
	((level) <= RTE_LOG_WARNING ? (void)rte_log(level, 0, __VA_ARGS__) : (void)0)

#endif
