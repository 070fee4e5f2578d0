/* SPDX-License-Identifier: GPL-2.0 */
/* Upstream gathers such functions in one section, from which the linker cannot drop unused ones. */
#ifndef DPDK_RTE_COMPAT_H
#define DPDK_RTE_COMPAT_H

#define __rte_experimental
#define __rte_internal

#endif
