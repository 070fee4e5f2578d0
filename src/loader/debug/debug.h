/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Serves --strace, --perf-map, gdb and backtraces for a debug enclave. This is the host's side of
 * abi/debug.h, as the rest of the loader sees it.
 */
#ifndef LOADER_DEBUG_DEBUG_H
#define LOADER_DEBUG_DEBUG_H

#include "abi/debug.h"
#include "loader/settings/options.h"

/* Before console_start(). From then on, a run that ends by a panic prints a backtrace. */
void debug_prepare(const struct host_folder *folders);

/* Once the enclave is built from the file `enclave_path`, and before it runs. */
const struct host_debug *debug_start(const struct options *options,
				     const struct launch_streams *streams,
				     const char *enclave_path);

/* HOST_DEBUG. */
long debug_host_call(const unsigned long args[4]);

/* Prints a backtrace if a crash explains the run's exit status. */
void debug_explain_end(int status);

#endif
