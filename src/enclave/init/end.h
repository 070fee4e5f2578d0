/* SPDX-License-Identifier: GPL-2.0 */
/* Ending the run. However it ends, other processes are killed and the disks are left clean. */
#ifndef ENCLAVE_INIT_END_H
#define ENCLAVE_INIT_END_H

#define STATUS_RUNTIME_FAILURE 125
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

void end(int status) __attribute__((noreturn));

/* The loader prints the line. If %m stands for ENOMEM, the line also names --memory. */
void end_saying(int status, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));

#define fail(...) end_saying(STATUS_RUNTIME_FAILURE, __VA_ARGS__)

#endif
