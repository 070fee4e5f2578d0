/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ends the run from anywhere in init. However it ends, shutdown.c first kills the other processes
 * and leaves the disks clean.
 */
#ifndef ENCLAVE_INIT_END_H
#define ENCLAVE_INIT_END_H

#include "enclave/control/control_device.h"
#include "enclave/init/status.h"

/* Has end() call this first, to wind the run down and to add its counters to the result. */
void end_set_shutdown(void (*shut_down)(struct launch_result *result));

void end(int status) __attribute__((noreturn));

/* While the run is wound down: its exit status as things stand. */
int end_status(void);

/* The loader prints the line. If %m stands for ENOMEM, the line also names --memory. */
void end_saying(int status, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));

/* Adds a line for the loader to print when the run has ended. */
void end_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Likewise, for something of the program's that was lost or damaged: status 0 becomes 125. */
void end_report_loss(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* All that a production enclave will say of its failure. The first counts; status 0 becomes 125. */
void end_give_reason(enum reason reason);

#define fail(...) end_saying(STATUS_RUNTIME_FAILURE, __VA_ARGS__)

#endif
