/* SPDX-License-Identifier: GPL-2.0 */
/* What the processor says about this enclave. Unlike CPUID, the host cannot forge it. */
#ifndef ENCLAVE_REPORT_H
#define ENCLAVE_REPORT_H

#include <linux/types.h>

extern __u64 enclave_xfrm;

/* Stops the enclave unless it was created with state components and fault details that we handle.
 */
void enclave_check_report(void);

#endif
