// SPDX-License-Identifier: GPL-2.0
/* A bit for each granule of an image. All atomic accesses here are sequentially consistent. */
#include "loader/devices/image/changes.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/param.h>

#define LEAST_SHIFT 12
/* The bits are read while changes are held up, so a larger image gets larger granules. */
#define MOST_GRANULES (1ULL << 26)
#define WORD_BITS 64

struct changes {
	uint64_t image_size, word_count;
	unsigned int shift;
	atomic_bool is_watched, is_held;
	atomic_uint under_way;
	_Atomic uint64_t words[];
};

struct changes *changes_create(uint64_t image_size)
{
	unsigned int shift = LEAST_SHIFT;
	struct changes *changes;
	uint64_t words;

	while (image_size >> shift > MOST_GRANULES)
		shift++;
	words = (image_size >> shift) / WORD_BITS + 1;
	changes = mmap(NULL, sizeof(*changes) + words * sizeof(*changes->words),
		       PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (changes == MAP_FAILED)
		return NULL;
	changes->image_size = image_size;
	changes->word_count = words;
	changes->shift = shift;
	return changes;
}

bool changes_begin(struct changes *changes)
{
	/* Or the polls of a waiting device would look like changes. */
	if (changes->is_held)
		return false;
	/* Either this sees the hold, or the holder sees the count. */
	changes->under_way++;
	if (!changes->is_held)
		return true;
	changes->under_way--;
	return false;
}

static void mark(struct changes *changes, struct image_range range)
{
	uint64_t first = range.offset >> changes->shift;
	uint64_t last = (range.offset + range.size - 1) >> changes->shift;

	for (uint64_t word = first / WORD_BITS; word <= last / WORD_BITS; word++) {
		uint64_t bits = word == first / WORD_BITS ? ~0ULL << first % WORD_BITS : ~0ULL;

		if (word == last / WORD_BITS)
			bits &= ~0ULL >> (WORD_BITS - 1 - last % WORD_BITS);
		changes->words[word] |= bits;
	}
}

/* A bit is set after the write, and cleared before the read. So no copy stays stale unnoticed. */
void changes_end(struct changes *changes, const struct image_range *ranges, unsigned int count)
{
	atomic_thread_fence(memory_order_seq_cst);
	for (unsigned int i = 0; i < count && changes->is_watched; i++)
		mark(changes, ranges[i]);
	changes->under_way--;
}

bool changes_watch(struct changes *changes)
{
	if (atomic_exchange(&changes->is_watched, true))
		return false;
	/* What an earlier watcher has left. This one has read nothing yet. */
	for (struct image_range range = { 0 }; changes_take(changes, &range);)
		;
	return true;
}

void changes_unwatch(struct changes *changes)
{
	changes->is_watched = false;
}

uint64_t changes_pending(const struct changes *changes)
{
	uint64_t granules = 0;

	for (uint64_t word = 0; word < changes->word_count; word++) {
		uint64_t bits = changes->words[word];

		granules += bits ? __builtin_popcountll(bits) : 0;
	}
	return granules << changes->shift;
}

/* A range ends with its word. */
bool changes_take(struct changes *changes, struct image_range *range)
{
	uint64_t from = howmany(range->offset + range->size, 1ULL << changes->shift);

	for (uint64_t word = from / WORD_BITS, wanted = ~0ULL << from % WORD_BITS;
	     word < changes->word_count; word++, wanted = ~0ULL) {
		uint64_t bits = changes->words[word] & wanted;
		/* Adding the lowest bit carries through the first run, and so clears it. */
		uint64_t run = bits & ~(bits + (bits & -bits));

		if (!run)
			continue;
		changes->words[word] &= ~run;
		range->offset = (word * WORD_BITS + __builtin_ctzll(run)) << changes->shift;
		range->size = MIN((uint64_t)__builtin_popcountll(run) << changes->shift,
				  changes->image_size - range->offset);
		return true;
	}
	return false;
}

void changes_hold(struct changes *changes, bool is_held)
{
	changes->is_held = is_held;
}

bool changes_are_under_way(const struct changes *changes)
{
	return changes->under_way;
}
