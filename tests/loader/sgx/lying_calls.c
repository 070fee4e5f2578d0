// SPDX-License-Identifier: GPL-2.0
/*
 * Linked into rkt-io-run, this lies in the boot data, in host calls, about faults and about the
 * time, as the variable LIE says. It prints "lied" when it first does.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "abi/console.h"
#include "abi/pci.h"
#include "loader/sgx/bait.h"
#include "loader/sgx/cpus/calls.h"
#include "loader/sgx/cpus/loop.h"
#include "loader/sgx/cpus/tsc.h"
#include "loader/sgx/emulator/epcm.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
/* Read-only and measured, and writable and in use. */
#define PARAMETERS ENCLAVE_PARAMS
#define CPU_STACK (ENCLAVE_CPUS + CPU_BLOCK_STACK)
#define FAULTS_WHILE_HIDDEN 4
/* A few of these overflow 64 bits, once they are scaled to nanoseconds. */
#define LEAP_MS (7 * 60 * 1000)
#define LEAPS 12
#define LEAF_BRAND 0x80000002

typeof(vcpu_run_all) __real_vcpu_run_all, __wrap_vcpu_run_all;
typeof(vcpu_serve_call) __real_vcpu_serve_call, __wrap_vcpu_serve_call;
typeof(sgx_call_vdso) __real_sgx_call_vdso, __wrap_sgx_call_vdso;

static struct host_boot boot;
static struct host_pci pci;
static struct host_console console;
static uint64_t *clock_page;

static const struct {
	const char *name;
	__u64 *field, value;
} boot_lies[] = {
	{ "cpuid-inside", &boot.cpuid, PARAMETERS },
	{ "cpuid-too-long", &boot.cpuid_count, 1ULL << 61 | 1 },
	{ "pci-inside", &boot.pci, PARAMETERS },
	{ "dma-inside", &pci.dma_address, CPU_STACK },
	{ "bar-inside", &pci.functions[0].bars[0].address, CPU_STACK },
	{ "wake-up-flag-inside", &pci.functions[0].need_wakeup, PARAMETERS },
	{ "console-inside", &boot.console, CPU_STACK },
	{ "launch-inside", &boot.launch, PARAMETERS },
	{ "clock-inside", &boot.clock, PARAMETERS },
	{ "counter-too-slow", &boot.tsc_khz, 0 },
	{ "counter-too-fast", &boot.tsc_khz, 1ULL << 32 },
};

/* In a console that nobody serves. */
static const struct {
	const char *name;
	__u64 *field, value;
} console_lies[] = {
	{ "input-too-long", (__u64 *)&console.in.size, CONSOLE_CHUNK_SIZE + 1 },
	{ "output-tail-ahead", &console.err.tail, 1 },
	{ "output-error-unknown", &console.err.error, 1 << 20 },
};

/* Once the program runs, these calls report success and do nothing. */
static const struct {
	const char *name;
	unsigned long call;
} omissions[] = {
	{ "no-sleep", HOST_SLEEP },
	{ "no-trim", HOST_TRIM_PAGES },
	{ "no-removal", HOST_REMOVE_PAGES },
	{ "no-restriction", HOST_RESTRICT_PAGES },
};

static bool is_chosen(const char *name)
{
	const char *chosen = getenv("LIE");

	return chosen && !strcmp(chosen, name);
}

static bool tell(const char *name)
{
	static atomic_bool told;

	if (!is_chosen(name))
		return false;
	if (!atomic_exchange(&told, true))
		puts("lied"), fflush(stdout);
	return true;
}

static bool program_runs(void)
{
	static atomic_bool runs;
	uint64_t word;

	if (!runs && !epcm_peek(BAIT_PAGE, &word, sizeof(word)) && word == BAIT)
		runs = true;
	return runs;
}

/* The clock leaps ahead, or vanishes, or every other value is 0 or up to a second old. */
static void *keep_false_time(void *unused)
{
	for (unsigned int round = 0, leaps = 0;; round++) {
		uint64_t now = tsc_now();

		leaps += leaps < LEAPS && program_runs() && tell("clock-leaps");
		now += (uint64_t)leaps * LEAP_MS * tsc_khz;
		if (round % 2 && program_runs() && tell("clock-runs-backwards"))
			now = round % 8 == 1 ? 0 : now - random() % 1000 * tsc_khz;
		if (program_runs() && tell("clock-vanishes"))
			break;
		__atomic_store_n(clock_page, now, __ATOMIC_RELAXED);
		nanosleep(&(struct timespec){ .tv_nsec = 100000 }, NULL);
	}
	mprotect(clock_page, SGX_PAGE_SIZE, PROT_NONE);
	return unused;
}

static void forge_brand(void)
{
	size_t size = boot.cpuid_count * sizeof(struct host_cpuid_leaf);
	static struct host_cpuid_leaf *leaves;

	leaves = memcpy(malloc(size), (const void *)boot.cpuid, size);
	for (size_t i = 0; i < boot.cpuid_count; i++)
		if (leaves[i].leaf == LEAF_BRAND)
			memcpy((char *)&leaves[i] + offsetof(struct host_cpuid_leaf, eax),
			       "x\nforged", 8);
	boot.cpuid = (uintptr_t)leaves;
}

int __wrap_vcpu_run_all(const struct instance *instance, const struct enclave_host *host,
			const struct host_boot *truth)
{
	pthread_t thread;

	boot = *truth;
	pci = *(const struct host_pci *)truth->pci;
	boot.pci = (uintptr_t)&pci;
	for (size_t i = 0; i < COUNT(boot_lies); i++)
		if (tell(boot_lies[i].name))
			*boot_lies[i].field = boot_lies[i].value;
	for (size_t i = 0; i < COUNT(console_lies); i++) {
		if (!tell(console_lies[i].name))
			continue;
		boot.console = (uintptr_t)&console;
		console.in.posted = 1;
		*console_lies[i].field = console_lies[i].value;
	}
	if (tell("brand-with-a-line"))
		forge_brand();
	if (is_chosen("clock-runs-backwards") || is_chosen("clock-leaps") ||
	    is_chosen("clock-vanishes")) {
		clock_page = aligned_alloc(SGX_PAGE_SIZE, SGX_PAGE_SIZE);
		*clock_page = tsc_now();
		boot.clock = (uintptr_t)clock_page;
		pthread_create(&thread, NULL, keep_false_time, NULL);
	}
	return __real_vcpu_run_all(instance, host, &boot);
}

long __wrap_vcpu_serve_call(struct vcpu *cpu)
{
	static const long wild[] = { -1, -EINTR, -EAGAIN, 1, CPU_STACK, INT64_MAX, INT64_MIN };
	static unsigned int ignored_exits;
	long result;

	for (size_t i = 0; i < COUNT(omissions); i++)
		if (cpu->call == omissions[i].call && program_runs() && tell(omissions[i].name))
			return 0;
	if (cpu->call == HOST_EXIT && ignored_exits++ < 3 && tell("exit-returns"))
		return 0;
	result = __real_vcpu_serve_call(cpu);
	if (cpu->call != HOST_PCI_READ)
		return tell("wild-results") ? wild[random() % COUNT(wild)] : result;
	if (tell("wide-registers"))
		return result | (INT64_MAX & ~0UL << cpu->args[2] * 8);
	return tell("failed-registers") ? -EIO : result;
}

static unsigned int replace_record(unsigned int record)
{
	unsigned int old = epcm_record(BAIT_PAGE);

	epcm_lock();
	epcm_set(BAIT_PAGE, record);
	epcm_apply(BAIT_PAGE, BAIT_PAGE + SGX_PAGE_SIZE);
	epcm_unlock();
	return old;
}

/* The program's page is missing for a few faults. A real host would use its page tables. */
static void hide_bait(const struct sgx_enclave_run *run, bool is_fault)
{
	static unsigned int record, faults;

	if (!record && program_runs() && tell("hidden-data"))
		record = replace_record(EPCM_FRESH);
	if (record && is_fault && run->exception_addr == BAIT_PAGE &&
	    ++faults == FAULTS_WHILE_HIDDEN)
		replace_record(record);
}

static bool was_in_the_program(const struct sgx_enclave_run *run)
{
	const struct sgx_gprs *saved =
		(const struct sgx_gprs *)(run->tcs + CPU_BLOCK_SSA + ENCLAVE_SSA_FRAME_SIZE) - 1;

	return saved->rip < ENCLAVE_IMAGE || saved->rip >= ENCLAVE_MEASURED_END;
}

int __wrap_sgx_call_vdso(unsigned long rdi, unsigned long rsi, unsigned int leaf,
			 struct sgx_enclave_run *run, vdso_sgx_enter_enclave_t enter)
{
	hide_bait(run, leaf == EENTER && rdi == ENTER_FAULT);
	if (leaf == EENTER && rdi == ENTER_KICK && program_runs() && was_in_the_program(run) &&
	    tell("fault-in-the-program"))
		rdi = ENTER_FAULT;
	return __real_sgx_call_vdso(rdi, rsi, leaf, run, enter);
}
