/* SPDX-License-Identifier: GPL-2.0 */
/* The calls of abi/io_calls.h, and the two drivers that make them. */
#ifndef LKL_DRIVERS_IO_CALLS_CALLS_H
#define LKL_DRIVERS_IO_CALLS_CALLS_H

#include "abi/io_calls.h"
#include "enclave/pci.h"

/* With bottom halves off. The call of this number must not be outstanding. */
void io_call_make(unsigned int number, struct host_io_call call);

/* These get each answer once, with bottom halves off, on any CPU. */
void io_card_answered(unsigned int number, s64 untrusted_result);
void io_disk_answered(unsigned int number, s64 untrusted_result);

/* These return NULL, or the cause of a failure. */
const char *io_card_probe(const struct host_io __host *description);
const char *io_disks_probe(const struct host_io __host *description);

#endif
