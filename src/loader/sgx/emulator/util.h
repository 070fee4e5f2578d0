/* SPDX-License-Identifier: GPL-2.0 */
/* Checks that many of the emulated instructions make. */
#ifndef LOADER_SGX_EMULATOR_UTIL_H
#define LOADER_SGX_EMULATOR_UTIL_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define IS_ZERO(array) is_zero(array, sizeof(array))

static inline bool is_zero(const void *bytes, size_t size)
{
	const uint8_t *first = bytes;

	return !first[0] && !memcmp(first, first + 1, size - 1);
}

static inline bool is_canonical(uint64_t address)
{
	return address + (1ULL << 47) < 1ULL << 48;
}

#endif
