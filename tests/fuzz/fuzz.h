/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers share. Each defines fuzz(), which takes what it needs from the input. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

/* libFuzzer saves the input after abort(). */
#undef FAIL
#define FAIL(format, ...) \
	(fprintf(stderr, "%s:%d: " format "\n", __FILE__, __LINE__, ##__VA_ARGS__), abort())

static struct {
	const uint8_t *bytes;
	size_t size;
} input;

/* Zeros once the input is used up. */
static inline void take_bytes(void *to, size_t size)
{
	size_t taken = size < input.size ? size : input.size;

	memset(to, 0, size);
	memcpy(to, input.bytes, taken);
	input.bytes += taken;
	input.size -= taken;
}

#define TAKE(type)                                   \
	({                                           \
		type taken_;                         \
		take_bytes(&taken_, sizeof(taken_)); \
		taken_;                              \
	})

/* On the heap and no larger than it must be, so that the sanitiser sees a stray read. */
static inline void *take_copy(size_t size)
{
	void *copy = malloc(size);

	take_bytes(copy, size);
	return copy;
}

static inline char *take_text(void)
{
	return take_copy(input.size + 1);
}

static void fuzz(void);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	input.bytes = bytes;
	input.size = size;
	fuzz();
	return 0;
}

#endif
