// SPDX-License-Identifier: GPL-2.0
/*
 * The caches under /sys/devices/system/cpu, from what cpuid.c answers. They are only shown. Each
 * CPU counts as a core, which shares the caches from level 3 on.
 */
#include <linux/cacheinfo.h>
#include <asm/cpuid.h>

#include "cpuid_features.h"

/* Both have the same layout, with a subleaf for each cache. */
#define LEAF_INTEL_CACHES 4
#define LEAF_AMD_CACHES 0x8000001d
#define MAX_CACHES 8

/* False past the last. */
static bool describe(unsigned int cpu, unsigned int index, struct cacheinfo *cache)
{
	static const enum cache_type types[] = { CACHE_TYPE_NOCACHE, CACHE_TYPE_DATA,
						 CACHE_TYPE_INST, CACHE_TYPE_UNIFIED };
	u32 regs[4], type, level;

	lkl_cpuid(LEAF_INTEL_CACHES, index, regs);
	if (!regs[EAX])
		lkl_cpuid(LEAF_AMD_CACHES, index, regs);
	type = regs[EAX] & 0x1f;
	level = regs[EAX] >> 5 & 7;
	if (!type || type >= ARRAY_SIZE(types) || !level)
		return false;
	*cache = (struct cacheinfo){
		.id = level < 3 ? cpu : 0,
		.attributes = CACHE_ID,
		.type = types[type],
		.level = level,
		.coherency_line_size = (regs[EBX] & 0xfff) + 1,
		.physical_line_partition = (regs[EBX] >> 12 & 0x3ff) + 1,
		.ways_of_associativity = (regs[EBX] >> 22) + 1,
		.number_of_sets = regs[ECX] + 1,
	};
	cache->size = cache->coherency_line_size * cache->physical_line_partition *
		      cache->ways_of_associativity * cache->number_of_sets;
	cpumask_copy(&cache->shared_cpu_map, level < 3 ? cpumask_of(cpu) : cpu_possible_mask);
	return true;
}

int init_cache_level(unsigned int cpu)
{
	struct cpu_cacheinfo *caches = get_cpu_cacheinfo(cpu);
	struct cacheinfo cache;

	for (caches->num_leaves = 0;
	     caches->num_leaves < MAX_CACHES && describe(cpu, caches->num_leaves, &cache);
	     caches->num_leaves++)
		caches->num_levels = cache.level;
	return 0;
}

int populate_cache_leaves(unsigned int cpu)
{
	struct cpu_cacheinfo *caches = get_cpu_cacheinfo(cpu);

	for (unsigned int i = 0; i < caches->num_leaves; i++)
		describe(cpu, i, &caches->info_list[i]);
	caches->cpu_map_populated = true;
	return 0;
}
