// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out the enclave's I/O with one blocking system call for each request, as older runtimes
 * do. It is only a baseline for experiments.
 */
#include "loader/devices/io_calls.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "abi/io_calls.h"
#include "host/report.h"
#include "host/thread.h"
#include "loader/devices/bus.h"
#include "loader/devices/image/image.h"
#include "loader/devices/tap.h"
#include "loader/outcome.h"
#include "loader/wake.h"

/* As many as SGX-LKL has by default, if there are cores for them. */
#define MOST_THREADS 4
/*
 * A thread that finds no call for so long takes naps. Nothing wakes it, as that would be an exit.
 */
#define SPIN_ROUNDS 500
#define NAP_US 4

static struct host_io description, *shared;
static struct image images[LAUNCH_MAX_DISKS];
static unsigned int image_count;
static int tap = -1;
static sem_t packet_wanted;

bool io_calls_open_disk(const struct nvme_options *options, struct device_error *error)
{
	struct image *image = &images[image_count];

	if (!image_open(image, options, error))
		return false;
	description.disks[image_count++] =
		(struct host_io_disk){ image->size, image->sector_size, image->read_only };
	return true;
}

bool io_calls_open_tap(const char *name, const uint8_t *mac, struct device_error *error)
{
	tap = tap_open_bare(name, description.mac, error);
	if (tap < 0)
		return false;
	description.has_card = true;
	if (mac)
		memcpy(description.mac, mac, ETH_ALEN);
	return true;
}

static long use_disk(const struct host_io_call *call, void *buffer)
{
	struct image_request request;

	request.operation = call->operation == HOST_IO_READ  ? IMAGE_READ :
			    call->operation == HOST_IO_WRITE ? IMAGE_WRITE :
							       IMAGE_FLUSH;
	if (call->disk >= image_count ||
	    (call->size && (call->offset > images[call->disk].size ||
			    call->size > images[call->disk].size - call->offset)))
		return -EINVAL;
	request.durable = false;
	request.offset = call->offset;
	request.first = 0;
	request.count = 1;
	request.buffers[0] = (struct iovec){ buffer, call->size };
	if (images[call->disk].direct)
		device_dma_gather(buffer, call->size);
	image_execute(&images[call->disk], &request);
	return request.error ? -request.error : (long)call->size;
}

static long execute(struct host_io_call call)
{
	void *buffer = device_dma(call.iova, call.size);
	ssize_t size;

	if (!buffer)
		return -EFAULT;
	if (call.operation <= HOST_IO_FLUSH)
		return use_disk(&call, buffer);
	if (tap < 0)
		return -ENODEV;
	size = call.operation == HOST_IO_SEND ? write(tap, buffer, call.size) :
						read(tap, buffer, call.size);
	if (size < 0 && errno == EBADFD)
		enclave_fail("the TAP interface was deleted while in use");
	return size < 0 ? -errno : size;
}

/* False if the call is left to await_packets(). */
static bool answer(struct host_io_call *call)
{
	call->result = execute(*call);
	if (call == &shared->calls[HOST_IO_RECEIVING] && call->result == -EAGAIN) {
		sem_post(&packet_wanted);
		return false;
	}
	__atomic_store_n(&call->state, HOST_IO_ANSWERED, __ATOMIC_RELEASE);
	return true;
}

static bool take(struct host_io_call *call)
{
	return __atomic_load_n(&call->state, __ATOMIC_RELAXED) == HOST_IO_ASKED &&
	       __sync_bool_compare_and_swap(&call->state, HOST_IO_ASKED, HOST_IO_TAKEN);
}

long io_calls_serve(unsigned long number)
{
	if (!shared || number >= HOST_IO_CALLS || !take(&shared->calls[number]))
		return -EINVAL;
	answer(&shared->calls[number]);
	return 0;
}

static void *__attribute__((noreturn)) await_packets(void *unused)
{
	(void)unused;
	for (;;) {
		if (sem_wait(&packet_wanted))
			continue;
		poll(&(struct pollfd){ tap, POLLIN, 0 }, 1, -1);
		if (answer(&shared->calls[HOST_IO_RECEIVING]))
			wake_any_cpu();
	}
}

static void *__attribute__((noreturn)) serve_queue(void *unused)
{
	(void)unused;
	prctl(PR_SET_TIMERSLACK, 1000UL);
	for (unsigned int idle_rounds = 0;; idle_rounds += idle_rounds < SPIN_ROUNDS) {
		for (unsigned int i = 0; i < HOST_IO_CALLS; i++) {
			if (!take(&shared->calls[i]))
				continue;
			if (answer(&shared->calls[i]))
				wake_any_cpu();
			idle_rounds = 0;
		}
		if (idle_rounds == SPIN_ROUNDS)
			usleep(NAP_US);
		__builtin_ia32_pause();
	}
}

static void start_thread(void *(*function)(void *))
{
	int failure = thread_start(NULL, NULL, function, NULL);

	if (failure)
		report_fail("cannot start a thread for host calls: %s", strerror(failure));
}

static void start_serving(struct device *device)
{
	unsigned int threads = 0;

	shared = device->bars[0];
	*shared = description;
	sem_init(&packet_wanted, false, 0);
	if (tap >= 0)
		start_thread(await_packets);
	if (!description.is_queued)
		return;
	do
		start_thread(serve_queue);
	while (++threads < MOST_THREADS && bus.cpus + threads < bus.host_cores);
}

static bool never_has_work(struct device *device)
{
	(void)device;
	return false;
}

static int waits_for_nothing(struct device *device)
{
	(void)device;
	return -1;
}

struct device *io_calls_device(enum io_mode mode)
{
	static const struct device_ops ops = {
		.hand_over = start_serving,
		.read = device_read_nothing,
		.write = device_write_nothing,
		.poll = never_has_work,
		.wait_fd = waits_for_nothing,
	};
	static struct device device = {
		.ops = &ops,
		.bar_sizes = { HOST_PCI_PAGE_SIZE },
		.dma_size = HOST_IO_DMA_SIZE,
	};

	_Static_assert(sizeof(description) <= HOST_PCI_PAGE_SIZE, "it must fit BAR 0");
	description.is_queued = mode == IO_QUEUE;
	device_set_identity(&device, 0, 0, HOST_PCI_CLASS_IO_CALLS, 0);
	return &device;
}
