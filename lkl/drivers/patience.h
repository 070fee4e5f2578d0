/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Drives answer a deep queue in bursts, with pauses that outlast an idle CPU's own patience. So it
 * polls on for as long as the data in flight would take at 1 GB/s. A longer wait could cost much:
 * the host may need this very core to finish a write.
 */
#ifndef LKL_DRIVERS_PATIENCE_H
#define LKL_DRIVERS_PATIENCE_H

#include <linux/sched.h>
#include <linux/sched/clock.h>

#include "enclave/hostcall.h"

#define PATIENCE_NS_PER_PAGE 4096

static inline u64 answer_expected_by(unsigned int pages_in_flight)
{
	return sched_clock() + pages_in_flight * PATIENCE_NS_PER_PAGE;
}

/* Whether an idle CPU does better to keep polling than to leave the enclave and sleep. */
static inline bool worth_waiting(u64 expected_by)
{
	return is_idle_task(current) && sched_clock() < expected_by &&
	       !host_read64(&host_cpu(smp_processor_id())->crowded);
}

#endif
