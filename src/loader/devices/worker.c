// SPDX-License-Identifier: GPL-2.0
/*
 * The threads of the device process, called workers. Each polls its devices while they have work,
 * and spins for as long as that has lately paid off. Then it sleeps, after setting a flag
 * (need_wakeup) which tells the enclave that new work needs a host call.
 *
 * Where cores are too few to spin, a busy enclave would make that call for each request, and lose
 * its core to the worker each time. So a worker whose sleeps are short naps: it wakes by itself.
 */
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/monotonic.h"
#include "loader/devices/bus.h"
#include "loader/wake.h"

/* The longest spin covers a disk's latency; the shortest costs about as much as one wake-up. */
#define MIN_SPIN_NS 20000
#define MAX_SPIN_NS 1000000
#define YIELD_EVERY_NS 10000
/* A yield that takes this long ran a thread with real work, not just the host's housekeeping. */
#define CROWDED_YIELD_NS 100000
/* How long not to spin after that. It doubles while each new try finds the core wanted again. */
#define MIN_RESPITE_NS 250000
#define MAX_RESPITE_NS 64000000
#define NAP_NS 100000

struct worker {
	unsigned int index;
	uint64_t spin_ns;
	uint64_t respite_ns, respite_end;
	uint64_t naps;
	bool sleeps_briefly;
	uint64_t remind_at; /* 0 unless a device wants a reminder */
};

#define for_each_function(function, worker)                         \
	for (function = 0; function < bus.device_count; function++) \
		if (bus.devices[function] && bus.worker_of[function] == (worker)->index)

static bool serve_access(struct device *device)
{
	struct bus_access *access = &bus.shared->functions[device->function].access;

	switch (access->state) {
	case BUS_ACCESS_READ:
		access->value =
			device->ops->read(device, access->bar, access->offset, access->width);
		break;
	case BUS_ACCESS_WRITE:
		device->ops->write(device, access->bar, access->offset, access->width,
				   access->value);
		break;
	default:
		return false;
	}
	access->state = BUS_ACCESS_NONE;
	syscall(SYS_futex, &access->state, FUTEX_WAKE, 1);
	return true;
}

static bool poll_devices(struct worker *worker, uint64_t now)
{
	bool reminder_due = worker->remind_at && now >= worker->remind_at;
	unsigned int function;
	bool worked = false;

	if (reminder_due)
		worker->remind_at = 0;
	for_each_function(function, worker) {
		struct device *device = bus.devices[function];

		if (reminder_due && device->wants_reminder) {
			device->wants_reminder = false;
			device->ops->remind(device);
		}
		worked |= serve_access(device);
		worked |= device->ops->poll(device);
		if (device->wants_reminder && !worker->remind_at)
			worker->remind_at = monotonic_ns() + DEVICE_REMINDER_NS;
	}
	return worked;
}

/* A spinning worker makes its core look taken, so the host sends other threads to a CPU's core. */
static bool cores_are_short(const struct worker *worker)
{
	unsigned int awake = 0, function;

	/* A helper thread needs a core too, and wakes us when it is done. */
	for_each_function(function, worker)
		awake += !!bus.devices[function]->at_helpers;
	for (unsigned int cpu = 0; cpu < bus.cpus; cpu++) {
		const struct host_cpu *shared = wake_host_cpu(cpu);

		if (__atomic_load_n(&shared->state, __ATOMIC_RELAXED) == HOST_CPU_SLEEPING)
			continue;
		if (__atomic_load_n(&shared->crowded, __ATOMIC_RELAXED))
			return true;
		awake++;
	}
	return awake + bus.worker_count > bus.host_cores;
}

/*
 * False if another thread wants the core. Sleeping is then better than yielding again: a thread
 * that wakes runs at once, while one that yielded waits out the other's time slice.
 */
static bool offer_core(struct worker *worker, uint64_t before)
{
	uint64_t after;

	sched_yield();
	after = monotonic_ns();
	if (after - before < CROWDED_YIELD_NS)
		return true;
	if (before - worker->respite_end > 4 * MAX_SPIN_NS)
		worker->respite_ns = MIN_RESPITE_NS;
	else if (worker->respite_ns < MAX_RESPITE_NS)
		worker->respite_ns *= 2;
	worker->respite_end = after + worker->respite_ns;
	return false;
}

/* True if work came. */
static bool spin(struct worker *worker, uint64_t idle_since)
{
	uint64_t next_yield = idle_since + YIELD_EVERY_NS;

	if (idle_since < worker->respite_end || cores_are_short(worker))
		return false;
	for (uint64_t now = idle_since; now - idle_since < worker->spin_ns; now = monotonic_ns()) {
		if (now >= next_yield) {
			if (cores_are_short(worker) || !offer_core(worker, now))
				return false;
			next_yield = now + YIELD_EVERY_NS;
		}
		if (poll_devices(worker, now))
			return true;
		__builtin_ia32_pause();
	}
	return false;
}

static void block(const struct worker *worker, uint64_t now, uint64_t until)
{
	struct timespec timeout = { 0, until > now ? until - now : 0 };
	struct pollfd fds[1 + HOST_PCI_MAX_FUNCTIONS];
	unsigned int function, count = 0;
	eventfd_t wakeups;

	fds[count++] = (struct pollfd){ bus.wake_fds[worker->index], POLLIN, 0 };
	for_each_function(function, worker) {
		struct device *device = bus.devices[function];

		fds[count++] = (struct pollfd){ device->ops->wait_fd(device), POLLIN, 0 };
	}
	if (ppoll(fds, count, until ? &timeout : NULL, NULL) > 0 && fds[0].revents)
		eventfd_read(fds[0].fd, &wakeups);
}

/* Returns when the work came, having done its first part. */
static uint64_t sleep_until_work(struct worker *worker)
{
	_Atomic uint64_t *need_wakeup = &bus.shared->workers[worker->index].need_wakeup;

	for (bool naps = worker->sleeps_briefly;; naps = false) {
		uint64_t now;

		/* A full fence, which pairs with the one after each doorbell. */
		atomic_store(need_wakeup, HOST_PCI_ASLEEP + (naps ? ++worker->naps : 0));
		now = monotonic_ns();
		if (!poll_devices(worker, now)) {
			block(worker, now,
			      naps ? MIN(worker->remind_at ?: UINT64_MAX, now + NAP_NS) :
				     worker->remind_at);
			atomic_store_explicit(need_wakeup, 0, memory_order_relaxed);
			now = monotonic_ns();
			if (!poll_devices(worker, now))
				continue;
		}
		atomic_store_explicit(need_wakeup, 0, memory_order_relaxed);
		return now;
	}
}

/* After a sleep: spin longer if that would have avoided it, and less if nothing would have. */
static void adapt_spin(struct worker *worker, uint64_t idle_ns)
{
	uint64_t spin_ns = idle_ns < MAX_SPIN_NS ? 2 * idle_ns : worker->spin_ns / 2;

	worker->sleeps_briefly = idle_ns < 2 * NAP_NS;
	if (idle_ns < MAX_SPIN_NS && spin_ns < worker->spin_ns)
		return;
	worker->spin_ns = MIN(MAX(spin_ns, MIN_SPIN_NS), MAX_SPIN_NS);
}

static void start_devices(const struct worker *worker)
{
	unsigned int function, count = 0;

	for_each_function(function, worker)
		count++;
	for_each_function(function, worker) {
		struct device *device = bus.devices[function];

		device->has_own_worker = count == 1;
		if (device->ops->start)
			device->ops->start(device);
	}
}

static void *__attribute__((noreturn)) run_worker(void *index)
{
	struct worker worker = { .index = (uintptr_t)index, .spin_ns = MIN_SPIN_NS };

	start_devices(&worker);
	for (;;) {
		uint64_t idle_since;

		do
			idle_since = monotonic_ns();
		while (poll_devices(&worker, idle_since));
		if (!spin(&worker, idle_since))
			adapt_spin(&worker, sleep_until_work(&worker) - idle_since);
	}
}

void bus_serve(void)
{
	for (uintptr_t index = 1; index < bus.worker_count; index++) {
		pthread_t thread;
		int failure = pthread_create(&thread, NULL, run_worker, (void *)index);

		if (failure)
			device_fail("cannot start a thread for a device: %s", strerror(failure));
	}
	run_worker(NULL);
}
