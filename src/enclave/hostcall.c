// SPDX-License-Identifier: GPL-2.0
/* Host calls that carry text or end the run. host_call() itself is in entry.S. */
#include "abi/layout.h"
#include "enclave/cpu.h"
#include "enclave/hostcall.h"
#include "enclave/policy.h"

struct host_boot untrusted_boot;
static struct host_cpu __host *host_cpus;

void host_attach(__u64 untrusted_address)
{
	const struct enclave_params *params = (const struct enclave_params *)ENCLAVE_PARAMS;
	const void __host *boot = host_range(untrusted_address, sizeof(untrusted_boot));

	if (!boot)
		host_abort(ABORT_BAD_BOOT, 0);
	copy_from_host(&untrusted_boot, boot, sizeof(untrusted_boot));
	if (enclave_is_production())
		untrusted_boot.flags = 0;
	host_cpus = host_range(untrusted_boot.cpus, params->cpus * sizeof(*host_cpus));
	if (!host_cpus)
		host_abort(ABORT_BAD_BOOT, 0);
}

struct host_cpu __host *host_cpu(unsigned int cpu)
{
	return &host_cpus[cpu];
}

/* Returns how much of the text fits. */
static unsigned long stage_text(const char *text, unsigned long size)
{
	if (size > HOST_TEXT_SIZE)
		size = HOST_TEXT_SIZE;
	copy_to_host(host_cpu(this_enclave_cpu()->index)->text, text, size);
	return size;
}

void host_log(const char *text, unsigned long size)
{
	while (size && !enclave_is_production()) {
		unsigned long staged = stage_text(text, size);

		host_call(HOST_LOG, staged, 0, 0, 0);
		text += staged;
		size -= staged;
	}
}

void host_exit(unsigned int status)
{
	for (;;)
		host_call(HOST_EXIT, status, 0, 0, 0);
}

void host_fail(const char *cause, unsigned long size)
{
	if (policy_withholds_causes())
		size = stage_text(WITHHELD_CAUSE, sizeof(WITHHELD_CAUSE));
	else
		size = stage_text(cause, size);
	for (;;)
		host_call(HOST_FAIL, size, 0, 0, 0);
}

void host_abort(unsigned long reason, unsigned long address)
{
	for (;;)
		host_call(HOST_ABORT, reason, enclave_is_production() ? 0 : address, 0, 0);
}
