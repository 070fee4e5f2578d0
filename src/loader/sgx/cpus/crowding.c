// SPDX-License-Identifier: GPL-2.0
/*
 * Tells whether a virtual CPU is crowded, which means that other host threads want its core. The
 * enclave then spins less.
 */
#include "loader/sgx/cpus/crowding.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host/limits.h"
#include "loader/sgx/cpus/tsc.h"

#define SAMPLE_MS 10
/* A CPU that gives way no longer feels the crowd, so the verdict has to outlast its evidence. */
#define HOLD_MS 100
/* Crowded means kept off the core for more than one part in this many. */
#define WAITING_SHARE 8
/* Without schedstat, a preemption is taken to last this long. */
#define PREEMPTION_NS 1000000

static uint64_t count_preemptions(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

/* The time spent on a run queue is schedstat's second number. */
static uint64_t total_wait_ns(const struct crowding *crowding)
{
	char text[80] = "", *space;

	if (pread(crowding->schedstat_fd, text, sizeof(text) - 1, 0) <= 0)
		return crowding->preemptions * PREEMPTION_NS;
	space = strchr(text, ' ');
	return space ? strtoull(space, NULL, 10) : 0;
}

void crowding_init(struct crowding *crowding, unsigned int cpus)
{
	*crowding = (struct crowding){
		.always = cpus > limits_cores(),
		.schedstat_fd = -1,
		.sampled_at = tsc_now(),
		.preemptions = count_preemptions(),
	};
	if (!crowding->always)
		crowding->schedstat_fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
	crowding->waited_ns = total_wait_ns(crowding);
}

/*
 * Neither sign is enough alone: the host's kernel threads preempt often but briefly, and waking an
 * idle core counts as waiting.
 */
static void sample(struct crowding *crowding, uint64_t now)
{
	struct crowding last = *crowding;
	uint64_t elapsed_ns = (now - last.sampled_at) / tsc_khz * 1000000;

	crowding->sampled_at = now;
	crowding->preemptions = count_preemptions();
	crowding->waited_ns = total_wait_ns(crowding);
	if (crowding->preemptions != last.preemptions &&
	    crowding->waited_ns - last.waited_ns > elapsed_ns / WAITING_SHARE)
		crowding->crowded_until = now + HOLD_MS * tsc_khz;
}

bool crowding_check(struct crowding *crowding)
{
	uint64_t now = tsc_now();

	if (crowding->always)
		return true;
	if (now - crowding->sampled_at >= SAMPLE_MS * tsc_khz)
		sample(crowding, now);
	return now < crowding->crowded_until;
}
