/* SPDX-License-Identifier: GPL-2.0 */
/* DPDK and SPDK start only once. So each input begins with their memory as it was after that. */
#ifndef TESTS_FUZZ_SNAPSHOT_H
#define TESTS_FUZZ_SNAPSHOT_H

#include "fuzz/fuzz.h"

static struct piece {
	void *memory, *saved;
	size_t size;
} pieces[256];
static size_t piece_count;

static void snapshot_add(void *memory, size_t size)
{
	CHECK(piece_count < sizeof(pieces) / sizeof(*pieces));
	pieces[piece_count++] = (struct piece){ memory, NULL, size };
}

/* The benches allocate with this for the drivers. */
int __real_posix_memalign(void **memory, size_t alignment, size_t size);

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size)
{
	int error = __real_posix_memalign(memory, alignment, size);

	if (!error)
		snapshot_add(*memory, size);
	return error;
}

void *__asan_region_is_poisoned(void *memory, size_t size);

static void snapshot_take(void)
{
	for (struct piece *piece = pieces; piece < pieces + piece_count; piece++) {
		/* It was freed. */
		if (__asan_region_is_poisoned(piece->memory, piece->size))
			piece->size = 0;
		piece->saved = memcpy(malloc(piece->size), piece->memory, piece->size);
	}
}

static void snapshot_restore(void)
{
	for (struct piece *piece = pieces; piece < pieces + piece_count; piece++)
		memcpy(piece->memory, piece->saved, piece->size);
}

#endif
