// SPDX-License-Identifier: GPL-2.0
/* Checks where the host says that a ring is. */
#include "enclave/rings/ring.h"

#include <stddef.h>

static void __host *refuse(struct ring_regions *regions, const char *problem)
{
	regions->problem = regions->problem ?: problem;
	return NULL;
}

void __host *ring_region(struct ring_regions *regions, __u64 untrusted_address, __u64 size)
{
	/* An index may be the upper half of the unit in which it is read. */
	__u64 skew = size == sizeof(__u32) ? untrusted_address & sizeof(__u32) : 0;
	char __host *unit = host_range(untrusted_address - skew, skew + size);

	if (!unit)
		return refuse(regions, "a ring is not in host memory");
	for (unsigned int i = 0; i < regions->count; i++) {
		if (untrusted_address < regions->list[i].start + regions->list[i].size &&
		    regions->list[i].start < untrusted_address + size)
			return refuse(regions, "its rings overlap");
	}
	regions->list[regions->count].start = untrusted_address;
	regions->list[regions->count++].size = size;
	return unit + skew;
}

void ring_attach(struct ring *ring, struct ring_regions *regions, const struct host_ring *untrusted,
		 enum ring_role role, __u32 count, __u32 entry_size)
{
	void __host *producer = ring_region(regions, untrusted->producer, sizeof(__u32));
	void __host *consumer = ring_region(regions, untrusted->consumer, sizeof(__u32));
	_Bool produces = role == RING_PRODUCER;

	*ring = (struct ring){
		.entries = ring_region(regions, untrusted->entries, (__u64)count * entry_size),
		.our_index = produces ? producer : consumer,
		.their_index = produces ? consumer : producer,
		.count = count,
		.entry_size = entry_size,
		.lead = produces ? count : 0,
		.limit = produces ? count : 0,
	};
}
