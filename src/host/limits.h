/* SPDX-License-Identifier: GPL-2.0 */
/* How much of its machine this process may use, by its affinity and its cgroups. */
#ifndef HOST_LIMITS_H
#define HOST_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

/* A quota of CPU time counts as the cores that it would keep busy, rounded up. */
unsigned int limits_cores(void);

struct memory_limit {
	uint64_t bytes; /* the lowest of this cgroup and those above it, or 0 if none has one */
	bool is_own; /* this cgroup has one itself, so the memory is not meant for others too */
};

struct memory_limit limits_memory(void);

#endif
