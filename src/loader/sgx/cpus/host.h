/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the loader gives the virtual CPUs, and what it learns from them. */
#ifndef LOADER_SGX_CPUS_HOST_H
#define LOADER_SGX_CPUS_HOST_H

#include <stddef.h>
#include <stdint.h>

/*
 * The hooks run on the virtual CPUs' threads, several at once, and block that CPU. A system call
 * that SA_RESTART does not restart may fail with EINTR in them.
 */
struct enclave_host {
	/* For struct host_boot. */
	uint64_t flags;
	const void *pci, *console, *launch, *debug, *door;
	size_t launch_size;
	/* Serves the host calls that are not about CPUs or pages. Its arguments are unchecked. */
	long (*serve)(unsigned int cpu, unsigned long call, const unsigned long args[4]);
	/* Takes a piece of the kernel's log. May be NULL. */
	void (*log)(const char *text, size_t size);
};

struct enclave_counters {
	uint64_t enclave_exits; /* host calls */
	uint64_t async_exits; /* kicks and exceptions */
	uint64_t pages_removed, pages_restricted;
	uint64_t epc_leaked_bytes; /* an estimate */
};

/* Summed over all CPUs. */
struct enclave_counters enclave_counters(void);

#endif
