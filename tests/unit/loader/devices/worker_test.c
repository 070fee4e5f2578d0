// SPDX-License-Identifier: GPL-2.0
/* What a worker tells the enclave when it sleeps, and whether it would wake by itself. */
#include <poll.h>

#include "check.h"

static int note_sleep(const struct timespec *timeout);
#define ppoll(fds, count, timeout, mask) note_sleep(timeout)
#include "loader/devices/worker.c"

#define MOST_SLEEPS 4
#define FOR_GOOD (-1)

struct bus bus;
static struct bus_shared shared;

static struct {
	uint64_t word;
	long ns;
} sleeps[MOST_SLEEPS];
static unsigned int sleep_count, sleeps_before_work;

struct host_cpu *wake_host_cpu(unsigned int cpu)
{
	FAIL("there is no CPU %u", cpu);
}

void device_fail(const char *format, ...)
{
	FAIL("%s", format);
}

static int note_sleep(const struct timespec *timeout)
{
	CHECK(sleep_count < MOST_SLEEPS);
	sleeps[sleep_count].word = shared.workers[0].need_wakeup;
	sleeps[sleep_count++].ns = timeout ? timeout->tv_nsec : FOR_GOOD;
	return 0;
}

static bool has_work(struct device *device)
{
	(void)device;
	return sleep_count == sleeps_before_work;
}

static int no_descriptor(struct device *device)
{
	(void)device;
	return -1;
}

static void sleep_after(struct worker *worker, uint64_t last_idle_ns, unsigned int count)
{
	adapt_spin(worker, last_idle_ns);
	sleep_count = 0;
	sleeps_before_work = count;
	sleep_until_work(worker);
	CHECK_EQ(sleep_count, count);
	CHECK_EQ(shared.workers[0].need_wakeup, 0);
}

int main(void)
{
	static const struct device_ops ops = { .poll = has_work, .wait_fd = no_descriptor };
	static struct device device = { .ops = &ops };
	struct worker worker = { .spin_ns = MIN_SPIN_NS };
	uint64_t first_nap;

	bus = (struct bus){
		.devices = { &device }, .device_count = 1, .worker_count = 1, .shared = &shared
	};

	/* Work that came before the word was set rang no bell. */
	sleep_after(&worker, NAP_NS, 0);

	sleep_after(&worker, 10 * NAP_NS, 1);
	CHECK(sleeps[0].word == HOST_PCI_ASLEEP && sleeps[0].ns == FOR_GOOD);

	sleep_after(&worker, NAP_NS, 1);
	first_nap = sleeps[0].word;
	CHECK(first_nap > HOST_PCI_ASLEEP && sleeps[0].ns == NAP_NS);

	/* Each nap has its own number. One that brings no work is the last. */
	sleep_after(&worker, NAP_NS, 2);
	CHECK(sleeps[0].word > first_nap && sleeps[0].ns == NAP_NS);
	CHECK(sleeps[1].word == HOST_PCI_ASLEEP && sleeps[1].ns == FOR_GOOD);
}
