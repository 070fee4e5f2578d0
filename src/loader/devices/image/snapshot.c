// SPDX-License-Identifier: GPL-2.0
/*
 * The first pass copies the whole image, and each later one what has changed meanwhile. When that
 * is little, the last reads it into memory while writes are held up.
 */
#include "loader/devices/image/snapshot.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/monotonic.h"
#include "loader/devices/image/image.h"

#define MIB (1ULL << 20)
#define PIECE_SIZE MIB
/* A last pass is tried below the first, or below the second once passes gain little. */
#define SMALL_REST (2 * MIB)
#define LARGE_REST (32 * MIB)
#define ROOM_SIZE (2 * LARGE_REST)
#define MOST_HOLD_NS 500000000
#define LOOK_US 100
/* So many passes in a row may leave over nine tenths of the least rest so far. */
#define MOST_FRUITLESS 5

struct copy {
	_Alignas(4096) char bytes[ROOM_SIZE]; /* for direct I/O */
	struct image_range ranges[ROOM_SIZE / 4096 + 1];
	struct snapshot *snapshot;
	const struct image *image;
	struct device *device;
};

static bool read_range(struct copy *copy, struct image_range range, char *to)
{
	for (ssize_t size; range.size; to += size, range.offset += size, range.size -= size) {
		size = pread(copy->image->reading_fd, to, range.size, range.offset);
		if (size > 0)
			continue;
		device_error_set(&copy->snapshot->error, "cannot read %s: %s", copy->image->path,
				 size ? strerror(errno) : "it was truncated");
		return false;
	}
	return true;
}

static bool pass_on(struct copy *copy, struct image_range range, const char *bytes)
{
	if (bytes && !*bytes && !memcmp(bytes, bytes + 1, range.size - 1))
		bytes = NULL;
	/* Before the second pass, the copy has nothing to overwrite. */
	if ((!bytes && !copy->snapshot->passes) ||
	    copy->snapshot->take(copy->snapshot, range, bytes))
		return true;
	device_error_set(&copy->snapshot->error, "the copy was not taken: %m");
	return false;
}

/* A block device knows of no holes. */
static uint64_t seek(const struct copy *copy, uint64_t offset, int whence, uint64_t end)
{
	off_t found = lseek(copy->image->reading_fd, offset, whence);

	if (found < 0)
		return errno == ENXIO || whence == SEEK_HOLE ? end : offset;
	return MIN((uint64_t)found, end);
}

/* A short range is read at once, since the search for a hole may run to the end of the file. */
static bool copy_range(struct copy *copy, uint64_t offset, uint64_t end)
{
	for (uint64_t data_end = offset; offset < end;) {
		struct image_range piece = { offset, 0 };

		if (offset >= data_end)
			piece.size = seek(copy, offset, SEEK_DATA, end) - offset;
		if (piece.size) {
			if (!pass_on(copy, piece, NULL))
				return false;
		} else {
			if (offset >= data_end)
				data_end = end - offset <= PIECE_SIZE ?
						   end :
						   seek(copy, offset, SEEK_HOLE, end);
			/* That is nothing if a hole has just been punched here. */
			piece.size = MIN(data_end - offset, PIECE_SIZE);
			if (piece.size && (!read_range(copy, piece, copy->bytes) ||
					   !pass_on(copy, piece, copy->bytes)))
				return false;
		}
		offset += piece.size;
	}
	return true;
}

static bool copy_changes(struct copy *copy)
{
	for (struct image_range range = { 0 }; changes_take(copy->image->changes, &range);) {
		if (!copy_range(copy, range.offset, range.offset + range.size))
			return false;
	}
	return true;
}

/* Returns how many ranges it has read, or -1. Sets *is_complete if there are no more. */
static long read_rest(struct copy *copy, uint64_t deadline, bool *is_complete)
{
	struct changes *changes = copy->image->changes;
	struct image_range range = { 0 };
	char *to = copy->bytes;
	long count = 0;

	while (changes_are_under_way(changes)) {
		if (monotonic_ns() > deadline)
			return 0;
		usleep(LOOK_US);
	}
	if (changes_pending(changes) > ROOM_SIZE)
		return 0;
	while (changes_take(changes, &range)) {
		if (!read_range(copy, range, to))
			return -1;
		to += range.size;
		copy->ranges[count++] = range;
		if (monotonic_ns() > deadline)
			return count;
	}
	*is_complete = true;
	return count;
}

static bool try_last_pass(struct copy *copy, bool *is_complete)
{
	struct snapshot *snapshot = copy->snapshot;
	uint64_t start = monotonic_ns(), held_ns;
	const char *bytes = copy->bytes;
	long count;

	changes_hold(copy->image->changes, true);
	count = read_rest(copy, start + MOST_HOLD_NS, is_complete);
	changes_hold(copy->image->changes, false);
	device_wake_self(copy->device);
	held_ns = monotonic_ns() - start;
	snapshot->longest_hold_ns = MAX(snapshot->longest_hold_ns, held_ns);

	/* From its end on the image is free, and others may have written to it. */
	if (!devices_are_running()) {
		device_error_set(&snapshot->error, "the run has ended; copy the image itself");
		return false;
	}
	for (long i = 0; i < count; bytes += copy->ranges[i++].size) {
		if (!pass_on(copy, copy->ranges[i], bytes))
			return false;
	}
	/* The writes that were held get their turn before the next try. */
	if (!*is_complete)
		usleep(held_ns / 1000);
	return count >= 0;
}

static bool make_passes(struct copy *copy)
{
	struct snapshot *snapshot = copy->snapshot;
	uint64_t least = UINT64_MAX;
	bool is_complete = false;

	if (!copy_range(copy, 0, copy->image->size))
		return false;
	for (unsigned int fruitless = 0; snapshot->passes++, !is_complete;) {
		uint64_t rest = changes_pending(copy->image->changes);
		bool is_little = rest <= SMALL_REST || (rest <= LARGE_REST && rest > least / 2);

		fruitless = rest < least - least / 10 ? 0 : fruitless + 1;
		least = MIN(least, rest);
		if (fruitless > MOST_FRUITLESS && rest <= SMALL_REST) {
			device_error_set(
				&snapshot->error,
				"the host's disk takes over half a second for a write to %s; try when it is less busy",
				copy->image->path);
			return false;
		}
		if (fruitless > MOST_FRUITLESS) {
			device_error_set(
				&snapshot->error,
				"%s changes faster than it is copied: %llu MiB were left after %llu passes; "
				"try when it is less busy, or copy it to a faster disk",
				copy->image->path, howmany(rest, MIB),
				(unsigned long long)snapshot->passes);
			return false;
		}
		if (!(is_little ? try_last_pass(copy, &is_complete) : copy_changes(copy)))
			return false;
	}
	return true;
}

bool image_snapshot(const struct image *image, struct device *device, struct snapshot *snapshot)
{
	struct copy *copy = mmap(NULL, sizeof(*copy), PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool is_made = false;

	if (copy == MAP_FAILED) {
		device_error_set(&snapshot->error, "no memory for a snapshot: %m");
		return false;
	}
	copy->snapshot = snapshot;
	copy->image = image;
	copy->device = device;
	if (changes_watch(image->changes)) {
		is_made = make_passes(copy);
		changes_unwatch(image->changes);
	} else {
		device_error_set(&snapshot->error, "another snapshot of %s is under way",
				 image->path);
	}
	munmap(copy, sizeof(*copy));
	return is_made;
}
