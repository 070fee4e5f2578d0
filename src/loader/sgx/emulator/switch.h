/* SPDX-License-Identifier: GPL-2.0 */
/* The seam between switch.S and the emulator's C code. */
#ifndef LOADER_SGX_EMULATOR_SWITCH_H
#define LOADER_SGX_EMULATOR_SWITCH_H

#include <asm/sgx.h>
#include <signal.h>

#include "loader/sgx/emulator/thread.h"

struct segment_bases {
	uint64_t fs, gs;
};

int emulator_vdso(unsigned long rdi, unsigned long rsi, unsigned long rdx, unsigned int leaf,
		  unsigned long r8, unsigned long r9, struct sgx_enclave_run *run);
/* Where the vDSO continues after EEXIT, and after an exception. */
extern const char emulator_vdso_exited[], emulator_vdso_faulted[];

/* Loads the registers, and the extended state unless that is NULL. Sets *inside unless NULL. */
void emulator_jump(const struct sgx_gprs *registers, const struct xsave_area *state, uint64_t xfrm,
		   bool *inside) __attribute__((noreturn));
extern const char emulator_jump_end[];

void emulator_signal_entry(int signal, siginfo_t *info, void *context);

/* switch.S calls these. The thread is NULL if it is none of the emulator's. */
void emulator_host_enclu(struct sgx_gprs *registers) __attribute__((noreturn));
void emulator_signal(int signal, siginfo_t *info, ucontext_t *context, struct thread *thread,
		     struct segment_bases *bases);

#endif
