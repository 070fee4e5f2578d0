/* SPDX-License-Identifier: GPL-2.0 */
/* Registers are reached through their sealed addresses, and each access is checked. */
#ifndef DPDK_RTE_IO_H
#define DPDK_RTE_IO_H

#include <rte_atomic.h>

#include "sealed.h"

#define rte_read8(address) ((uint8_t)sealed_register_read(address, 1))
#define rte_read16(address) ((uint16_t)sealed_register_read(address, 2))
#define rte_read32(address) sealed_register_read(address, 4)
#define rte_write8(value, address) sealed_register_write(address, 1, (uint8_t)(value))
#define rte_write16(value, address) sealed_register_write(address, 2, (uint16_t)(value))
#define rte_write32(value, address) sealed_register_write(address, 4, value)

/* Only paths that are compiled out use these. They are never defined, so that the link proves it.
 */
uint64_t rte_read64(const volatile void *address);
void rte_write32_wc(uint32_t value, volatile void *address);

#endif
