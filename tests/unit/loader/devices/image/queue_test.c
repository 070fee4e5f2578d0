// SPDX-License-Identifier: GPL-2.0
/* Which flushes the device's own thread waits for. */
#include <stdint.h>

#include "check.h"

#define HOST_MONOTONIC_H
static _Atomic uint64_t clock_ns;
#define monotonic_ns() clock_ns

#include "loader/devices/image/queue.c"

#define SLOW_NS QUICK_FLUSH_NS

static struct image image;
static struct device device;
static struct image_queue *queue;
static pthread_t own_thread;
static uint64_t flush_ns;
static atomic_int own_flushes;

void image_execute(struct image *unused, struct image_request *request)
{
	(void)unused;
	if (request->operation != IMAGE_FLUSH)
		return;
	clock_ns += flush_ns;
	own_flushes += pthread_equal(pthread_self(), own_thread);
}

bool image_advance(struct image_request *request, size_t size)
{
	FAIL("%p has moved %zu bytes through the ring", request, size);
}

bool changes_begin(struct changes *changes)
{
	FAIL("%p tracks changes", changes);
}

void changes_end(struct changes *changes, const struct image_range *ranges, unsigned int count)
{
	FAIL("%p tracks %u changes at %p", changes, count, ranges);
}

void device_dma_gather(const void *memory, size_t size)
{
	FAIL("%zu bytes at %p are for direct I/O", size, memory);
}

void device_fail(const char *format, ...)
{
	FAIL("%s", format);
}

void device_wake_self(struct device *unused)
{
	(void)unused;
}

/* Submits a write, a flush or a discard for each letter, and then waits for them all. */
static int own_flushes_in(const char *letters)
{
	static struct image_request requests[FEW_REQUESTS + 1];
	unsigned int waiting = 0;

	for (struct image_request *request = requests; *letters; request++, letters++) {
		request->operation = *letters == 'w' ? IMAGE_WRITE :
				     *letters == 'f' ? IMAGE_FLUSH :
						       IMAGE_DISCARD;
		waiting += !image_queue_submit(queue, request);
	}
	while (waiting)
		waiting -= !!image_queue_reap(queue);
	CHECK(!image_queue_reap(queue) && !device.at_helpers);
	return atomic_exchange(&own_flushes, 0);
}

static void check_streak_begins_anew(void)
{
	flush_ns = QUICK_FLUSH_NS - 1;
	for (int i = 0; i < STREAK; i++)
		CHECK_EQ(own_flushes_in("wf"), 0);
	for (int i = 0; i < STREAK; i++)
		CHECK_EQ(own_flushes_in("wwf"), 1);
}

int main(void)
{
	/* Something in flight, something behind it, and much before it. */
	static const char *const crowds[] = { "df", "fw", "ff", "wwwwwwwwwwwwwwwwf" };

	own_thread = pthread_self();
	device.has_own_worker = true;
	queue = image_queue_create(&image, &device);
	check_streak_begins_anew();
	for (size_t i = 0; i < sizeof(crowds) / sizeof(*crowds); i++) {
		CHECK_EQ(own_flushes_in(crowds[i]), 0);
		check_streak_begins_anew();
	}

	for (int i = STREAK; i < OWN_IN_A_ROW; i++)
		CHECK_EQ(own_flushes_in("wf"), 1);
	CHECK_EQ(own_flushes_in("wf"), 0);
	CHECK_EQ(own_flushes_in("wf"), 1);

	flush_ns = SLOW_NS;
	CHECK_EQ(own_flushes_in("wf"), 1);
	for (int i = 0; i < 2 * STREAK; i++)
		CHECK_EQ(own_flushes_in("wf"), 0);
	check_streak_begins_anew();

	device.has_own_worker = false;
	CHECK_EQ(own_flushes_in("wf"), 0);
}
