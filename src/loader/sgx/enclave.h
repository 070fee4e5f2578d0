/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Builds the enclave, on SGX or on the emulator, and runs it. It lies at address 0, so a process
 * has one at most, and the loader must be position-independent.
 *
 * Call wake_init(), fork the device process, then enclave_build() and enclave_run(). Only warnings
 * are printed. The signals SIGURG, SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGSYS and SIGTRAP are taken.
 */
#ifndef LOADER_SGX_ENCLAVE_H
#define LOADER_SGX_ENCLAVE_H

#include "loader/bundle/layout.h"
#include "loader/outcome.h"
#include "loader/sgx/cpus/host.h"
#include "loader/sgx/platform.h"

/* Before the build: has the emulator take as long over pages as SGX would. */
void enclave_charge_costs(void);

/* Builds, measures, signs and initialises. Returns 0, or -1 and sets enclave_error(). */
int enclave_build(enum enclave_mode mode, const struct enclave_config *config);

/* Likewise, for one that is laid out and signed already. It frees the bundle's pages. */
struct bundle;
int enclave_build_signed(enum enclave_mode mode, struct bundle *bundle);

/* Why ENCLAVE_AUTO fell back to emulation, such as "this CPU has no SGX". NULL if it did not. */
const char *enclave_fallback_cause(void);

bool enclave_is_emulated(void);

/* Returns the exit status once the CPUs have stopped, or -1 and sets enclave_error(). */
int enclave_run(const struct enclave_host *host);

#endif
