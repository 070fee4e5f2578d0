// SPDX-License-Identifier: GPL-2.0
/*
 * Sends each request on an image the cheapest way that seldom keeps another waiting for a disk:
 *
 * - what the host's page cache can serve, at once;
 * - the flushes of a lone writer on a fast disk, also at once;
 * - other reads and writes, through io_uring if the host allows it;
 * - all the rest, to helper threads, which start when they are first needed.
 */
#include "loader/devices/image/image.h"

#include <errno.h>
#include <liburing.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "host/monotonic.h"

#define RING_ENTRIES 256
#define MAX_HELPERS 32
/* We poll, so a completion need not interrupt our core. From Linux 5.19 on. */
#define UNINTERRUPTED (IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG)

/*
 * Waking a helper, and being woken by it, takes a third of a fast disk's sync. So we wait for a
 * flush ourselves after a streak of them that were quick, had the image to themselves, and followed
 * few other requests. While we wait we see nobody come, so a helper still gets one now and then.
 */
#define QUICK_FLUSH_NS 500000
#define FEW_REQUESTS 16
#define STREAK 8
#define OWN_IN_A_ROW 32

struct image_queue {
	struct image *image;
	struct device *device;

	bool has_ring;
	struct io_uring ring;
	unsigned int in_ring;

	pthread_mutex_t lock;
	pthread_cond_t has_waiting;
	struct image_request *waiting, **waiting_end;
	unsigned int helpers;
	int spare_helpers; /* those without a request, less the requests that wait */

	/* Helpers push here, and the device's thread takes the whole stack into `reaped`. */
	struct image_request *_Atomic finished;
	struct image_request *reaped;

	/* A flush that is alone so far. If it is ours, it waits until no more requests follow. */
	struct {
		struct image_request *request;
		bool is_ours;
		uint64_t since;
		unsigned int streak, requests_before;
	} lone_flush;

	/* The changes that a snapshot holds up. */
	struct image_request *held, **held_end;
};

struct image_queue *image_queue_create(struct image *image, struct device *device)
{
	struct image_queue *queue = calloc(1, sizeof(*queue));

	if (!queue)
		device_fail("out of memory for %s", image->path);
	queue->image = image;
	queue->device = device;
	queue->has_ring = !io_uring_queue_init(RING_ENTRIES, &queue->ring, UNINTERRUPTED) ||
			  !io_uring_queue_init(RING_ENTRIES, &queue->ring, 0);
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->has_waiting, NULL);
	queue->waiting_end = &queue->waiting;
	queue->held_end = &queue->held;
	return queue;
}

static struct image_request *take_waiting(struct image_queue *queue)
{
	struct image_request *request;

	pthread_mutex_lock(&queue->lock);
	while (!queue->waiting)
		pthread_cond_wait(&queue->has_waiting, &queue->lock);
	request = queue->waiting;
	queue->waiting = request->next;
	if (!queue->waiting)
		queue->waiting_end = &queue->waiting;
	pthread_mutex_unlock(&queue->lock);
	return request;
}

static void *__attribute__((noreturn)) run_helper(void *argument)
{
	struct image_queue *queue = argument;

	for (;;) {
		struct image_request *request = take_waiting(queue);

		image_execute(queue->image, request);

		pthread_mutex_lock(&queue->lock);
		queue->spare_helpers++;
		pthread_mutex_unlock(&queue->lock);

		request->next = queue->finished;
		while (!atomic_compare_exchange_weak(&queue->finished, &request->next, request))
			;
		device_wake_self(queue->device);
	}
}

static void submit_to_helper(struct image_queue *queue, struct image_request *request)
{
	pthread_t thread;

	queue->device->at_helpers++;
	pthread_mutex_lock(&queue->lock);
	request->next = NULL;
	*queue->waiting_end = request;
	queue->waiting_end = &request->next;
	if (--queue->spare_helpers < 0 && queue->helpers < MAX_HELPERS) {
		errno = pthread_create(&thread, NULL, run_helper, queue);
		if (!errno) {
			queue->helpers++;
			queue->spare_helpers++;
		} else if (!queue->helpers) {
			device_fail("cannot start a thread for %s: %m", queue->image->path);
		}
	}
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->has_waiting);
}

static bool submit_to_ring(struct image_queue *queue, struct image_request *request)
{
	struct iovec *buffers = &request->buffers[request->first];
	struct io_uring_sqe *entry;

	/* With no more in flight than it has entries, neither half of the ring can overflow. */
	if (!queue->has_ring || queue->in_ring == RING_ENTRIES)
		return false;
	entry = io_uring_get_sqe(&queue->ring);
	io_uring_prep_rw(request->operation == IMAGE_READ ? IORING_OP_READV : IORING_OP_WRITEV,
			 entry, queue->image->fd, buffers, request->count - request->first,
			 request->offset);
	io_uring_sqe_set_data(entry, request);
	queue->in_ring++;
	return true;
}

/* Few file systems can promise that a write will not wait, but one to the cache seldom does. */
static bool try_cache(struct image *image, struct image_request *request)
{
	ssize_t size;

	if (request->operation == IMAGE_WRITE || image->in_memory) {
		image_execute(image, request);
		return true;
	}
	size = preadv2(image->fd, request->buffers, request->count, request->offset, RWF_NOWAIT);
	return size > 0 && image_advance(request, size);
}

/* True if it is a flush that run_own_flush() will see to. */
static bool watch_for_lone_flush(struct image_queue *queue, struct image_request *request)
{
	typeof(queue->lone_flush) *lone = &queue->lone_flush;
	bool is_flush = request->operation == IMAGE_FLUSH;

	if (lone->request && lone->is_ours)
		submit_to_helper(queue, lone->request);
	if (lone->request || ++lone->requests_before > FEW_REQUESTS ||
	    (is_flush && (queue->in_ring || queue->device->at_helpers))) {
		lone->request = NULL;
		lone->streak = 0;
	} else if (is_flush) {
		lone->request = request;
		lone->is_ours = lone->streak >= STREAK && queue->device->has_own_worker;
		lone->since = monotonic_ns();
	}
	if (is_flush)
		lone->requests_before = 0;
	return lone->request && lone->is_ours;
}

static struct image_request *run_own_flush(struct image_queue *queue)
{
	struct image_request *request = queue->lone_flush.request;

	if (!request || !queue->lone_flush.is_ours)
		return NULL;
	image_execute(queue->image, request);
	return request;
}

static void end_lone_flush(struct image_queue *queue)
{
	typeof(queue->lone_flush) *lone = &queue->lone_flush;
	bool was_quick = monotonic_ns() - lone->since < QUICK_FLUSH_NS;

	lone->streak = was_quick ? lone->streak + 1 : 0;
	if (lone->streak == STREAK + OWN_IN_A_ROW)
		lone->streak = STREAK - 1;
	lone->request = NULL;
}

static bool start(struct image_queue *queue, struct image_request *request)
{
	bool transfer = request->operation == IMAGE_READ || request->operation == IMAGE_WRITE;
	bool plain = request->operation == IMAGE_READ || (transfer && !request->durable);

	request->first = 0;
	request->error = 0;
	if (watch_for_lone_flush(queue, request))
		return false;
	for (unsigned int i = 0; transfer && queue->image->direct && i < request->count; i++)
		device_dma_gather(request->buffers[i].iov_base, request->buffers[i].iov_len);
	if (plain && !queue->image->direct && try_cache(queue->image, request))
		return true;
	if (!plain || !submit_to_ring(queue, request))
		submit_to_helper(queue, request);
	return false;
}

static bool is_tracked(const struct image_queue *queue, const struct image_request *request)
{
	return queue->image->changes && request->operation != IMAGE_READ &&
	       request->operation != IMAGE_FLUSH;
}

static struct image_request *finish(struct image_queue *queue, struct image_request *request)
{
	if (request && request == queue->lone_flush.request)
		end_lone_flush(queue);
	if (request && is_tracked(queue, request))
		changes_end(queue->image->changes,
			    request->operation == IMAGE_WRITE ? &request->written : request->ranges,
			    request->operation == IMAGE_DISCARD ? request->count : 1);
	return request;
}

bool image_queue_submit(struct image_queue *queue, struct image_request *request)
{
	if (!is_tracked(queue, request))
		return start(queue, request);
	request->written = (struct image_range){ request->offset, 0 };
	for (unsigned int i = 0; request->operation == IMAGE_WRITE && i < request->count; i++)
		request->written.size += request->buffers[i].iov_len;
	if (changes_begin(queue->image->changes))
		return start(queue, request) && finish(queue, request);
	request->next = NULL;
	*queue->held_end = request;
	queue->held_end = &request->next;
	return false;
}

/* Returns one that is done at once, or NULL. */
static struct image_request *start_held(struct image_queue *queue)
{
	while (queue->held && changes_begin(queue->image->changes)) {
		struct image_request *request = queue->held;

		queue->held = request->next;
		if (!queue->held)
			queue->held_end = &queue->held;
		if (start(queue, request))
			return request;
	}
	return NULL;
}

static void start_ring(struct image_queue *queue)
{
	while (io_uring_sq_ready(&queue->ring)) {
		int result = io_uring_submit(&queue->ring);

		if (result < 0 && result != -EINTR && result != -EAGAIN) {
			errno = -result;
			device_fail("cannot start I/O on %s: %m", queue->image->path);
		}
	}
}

static struct image_request *reap_ring(struct image_queue *queue)
{
	struct io_uring_cqe *entry;

	start_ring(queue);
	while (!io_uring_peek_cqe(&queue->ring, &entry)) {
		struct image_request *request = io_uring_cqe_get_data(entry);
		int size = entry->res;

		io_uring_cqe_seen(&queue->ring, entry);
		queue->in_ring--;
		if (size > 0 && image_advance(request, size))
			return request;
		/* A blocking call finishes a short transfer, or learns why it cannot. */
		submit_to_helper(queue, request);
	}
	return NULL;
}

static struct image_request *reap_helpers(struct image_queue *queue)
{
	struct image_request *request;

	if (!queue->reaped && queue->finished)
		queue->reaped = atomic_exchange(&queue->finished, NULL);
	request = queue->reaped;
	if (request) {
		queue->reaped = request->next;
		queue->device->at_helpers--;
	}
	return request;
}

struct image_request *image_queue_reap(struct image_queue *queue)
{
	struct image_request *request = start_held(queue) ?: run_own_flush(queue);

	if (!request && queue->in_ring)
		request = reap_ring(queue);
	return finish(queue, request ?: reap_helpers(queue));
}

int image_queue_wait_fd(const struct image_queue *queue)
{
	return queue->in_ring ? queue->ring.ring_fd : -1;
}
