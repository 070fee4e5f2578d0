/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one-copy paths hand host memory to Linux's routines as the build has them. This watches each
 * access that they make to it: a store that was not the last, or a second load, would help the
 * host.
 */
#ifndef TESTS_UNIT_LKL_ONE_COPY_H
#define TESTS_UNIT_LKL_ONE_COPY_H

#include <cpuid.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"

#define PAGE 4096
#define TRAP_FLAG 0x100
#define FAULT_IS_STORE 2

static char *outside;
static volatile unsigned int width, covered;
static volatile bool expects_stores;

static void on_access(int signal __attribute__((unused)), siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	CHECK_EQ((char *)info->si_addr - outside, covered);
	CHECK_EQ(!!(registers[REG_ERR] & FAULT_IS_STORE), expects_stores);
	covered += width;
	CHECK_EQ(mprotect(outside, PAGE, PROT_READ | PROT_WRITE), 0);
	registers[REG_EFL] |= TRAP_FLAG;
}

static void after_access(int signal __attribute__((unused)),
			 siginfo_t *info __attribute__((unused)), void *context)
{
	CHECK_EQ(mprotect(outside, PAGE, PROT_NONE), 0);
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

static void watch_outside(void)
{
	outside = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(outside != MAP_FAILED);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_access, .sa_flags = SA_SIGINFO },
		  NULL);
	sigaction(SIGTRAP,
		  &(struct sigaction){ .sa_sigaction = after_access, .sa_flags = SA_SIGINFO },
		  NULL);
}

static bool has(const char *name, bool present)
{
	if (!present)
		printf("skipped the rest: the processor has no %s\n", name);
	return present;
}

static bool has_vaes(void)
{
	unsigned int eax, ebx, ecx = 0, edx;

	__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
	return has("VAES", ecx & bit_VAES && ecx & bit_VPCLMULQDQ);
}

#endif
