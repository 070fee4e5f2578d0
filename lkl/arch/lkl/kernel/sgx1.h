/* SPDX-License-Identifier: GPL-2.0 */
/* The exceptions that only SGX1 has. */
#ifndef _LKL_KERNEL_SGX1_H
#define _LKL_KERNEL_SGX1_H

#include <enclave/sgx1.h>
#include <asm/ptrace.h>

/* Turns EVENT_UNRECORDED into the fault that it must have been, or ends the run. */
void sgx1_explain_fault(struct pt_regs *regs);

/* After #UD. True if the instruction was RDTSC or RDTSCP, and is now done. */
bool sgx1_emulate_counter(struct pt_regs *regs);

#endif
