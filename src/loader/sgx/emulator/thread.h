/* SPDX-License-Identifier: GPL-2.0 */
/* What the emulator knows of a host thread: the part of a CPU's state that SGX adds. */
#ifndef LOADER_SGX_EMULATOR_THREAD_H
#define LOADER_SGX_EMULATOR_THREAD_H

/* For the assembly files. */
#define THREAD_MAGIC 0x7367782d656d756c
#define THREAD_HOST_FS 8

#define GPRS_RSP 32
#define GPRS_RFLAGS 128
#define GPRS_RIP 136
#define GPRS_FSBASE 168
#define GPRS_GSBASE 176
#define GPRS_SIZE 184

#define UCONTEXT_STACK_BASE 16

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <time.h>
#include <ucontext.h>

#include "loader/sgx_arch.h"

/* It lies at the base of the thread's signal stack, where a handler finds it without FS. */
struct thread {
	uint64_t magic;
	uint64_t host_fs, host_gs;
	bool inside;

	struct tcs *tcs; /* the one last entered */
	/* Where the vDSO goes on after an interrupt, after EEXIT, and after an exception. */
	uint64_t aep, after_exit, after_exception;

	struct thread *next; /* in all_threads */
	int tid;
	_Atomic uint64_t debt_ns; /* see costs.c */

	/* For the test modes of switches.h. */
	uint64_t random;
	struct xsave_area *garbage;
	timer_t storm_timer;
	unsigned int steps_left;
};

_Static_assert(offsetof(struct thread, host_fs) == THREAD_HOST_FS, "for the assembly files");
_Static_assert(offsetof(struct sgx_gprs, rsp) == GPRS_RSP, "for the assembly files");
_Static_assert(offsetof(struct sgx_gprs, rflags) == GPRS_RFLAGS, "for the assembly files");
_Static_assert(offsetof(struct sgx_gprs, rip) == GPRS_RIP, "for the assembly files");
_Static_assert(offsetof(struct sgx_gprs, fsbase) == GPRS_FSBASE, "for the assembly files");
_Static_assert(offsetof(struct sgx_gprs, gsbase) == GPRS_GSBASE, "for the assembly files");
_Static_assert(sizeof(struct sgx_gprs) == GPRS_SIZE, "for the assembly files");
_Static_assert(offsetof(ucontext_t, uc_stack.ss_sp) == UCONTEXT_STACK_BASE,
	       "for the assembly files");

struct exception {
	unsigned int vector, error_code;
	uint64_t address;
};

extern __thread struct thread *this_thread;
/* All that have attached. None is ever taken off. */
extern struct thread *_Atomic all_threads;

/* For another thread, and so out of date at once. */
static inline bool thread_is_inside(const struct thread *thread)
{
	return __atomic_load_n(&thread->inside, __ATOMIC_RELAXED);
}

/*
 * The state components that the enclave has, and the bytes of their XSAVE area. Only a kernel can
 * load XCR0, so these follow the host's, even where XFRM has fewer.
 */
extern uint64_t xsave_components;
extern uint32_t xsave_size;
#endif

#endif
