// SPDX-License-Identifier: GPL-2.0
/* A cgroup kills a process that exceeds its memory, so the enclave's own limit must come first. */
#include "loader/settings/fit.h"

#include <sys/param.h>

#include "abi/layout.h"
#include "host/limits.h"
#include "host/report.h"

#define MIB (1ULL << 20)
#define MOST_DEFAULT_CPUS 8
/* What any processor has addresses for. */
#define MOST_DEFAULT_MEMORY ((1ULL << ENCLAVE_MIN_ADDRESS_BITS) / ENCLAVE_SIZE_PER_MEMORY)
/* The loader, the device process and a network card. tools/rkt_io/containers/ allows for more. */
#define HOST_MEMORY (64 * MIB)
/* For the host's page tables, and its own records of the pages. */
#define MEMORY_PER_HOST_BYTE 128

static uint64_t memory_beside(const struct options *options)
{
	return HOST_MEMORY + options->disk_count * HOST_PCI_NVME_DMA_SIZE(options->cpus);
}

static uint64_t limit_for(const struct options *options, uint64_t memory)
{
	return memory + memory / MEMORY_PER_HOST_BYTE + memory_beside(options);
}

static void __attribute__((noreturn))
refuse(const struct options *options, const char *what, uint64_t memory, uint64_t limit)
{
	report_fail(
		"%s needs %llu MiB with its devices, and its cgroup allows %llu; raise the limit of the container or service",
		what, howmany(limit_for(options, memory), MIB), limit / MIB);
}

static void fit_memory(struct options *options)
{
	uint64_t least = ENCLAVE_MIN_MEMORY + options->cpus * ENCLAVE_MIN_MEMORY_PER_CPU, room;
	struct memory_limit limit = limits_memory();

	if (!limit.bytes)
		return;
	if (limit.bytes < limit_for(options, least))
		refuse(options, "the smallest enclave", least, limit.bytes);
	room = (limit.bytes - memory_beside(options)) / (MEMORY_PER_HOST_BYTE + 1) *
	       MEMORY_PER_HOST_BYTE;
	room = MIN(room, limit.is_own ? MOST_DEFAULT_MEMORY : options->memory);
	options->memory = MAX(room - room % MIB, least);
}

void fit_defaults(struct options *options)
{
	/* One core is left to the software devices. */
	if (!options->cpus)
		options->cpus = MIN(MAX(limits_cores(), 2) - 1, MOST_DEFAULT_CPUS);
	if (!options->has_memory)
		fit_memory(options);
}

void fit_check_owners(const struct options *options)
{
	uint64_t limit = limits_memory().bytes;

	if (limit && limit < limit_for(options, options->memory))
		refuse(options, options->signed_path ?: "the configuration", options->memory,
		       limit);
}
