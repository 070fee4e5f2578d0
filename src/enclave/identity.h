/* SPDX-License-Identifier: GPL-2.0 */
/* EREPORT: the processor's statement of what this enclave is. */
#ifndef ENCLAVE_IDENTITY_H
#define ENCLAVE_IDENTITY_H

#include <linux/types.h>

#define REPORT_DATA_SIZE 64

struct enclave_report {
	__u8 cpusvn[16];
	__u32 miscselect;
	__u8 reserved0[28];
	__u64 attributes, xfrm;
	__u8 mrenclave[32], reserved1[32];
	__u8 mrsigner[32], reserved2[96];
	__u16 product, version;
	__u8 reserved3[60];
	__u8 data[REPORT_DATA_SIZE], key_id[32], mac[16];
};
_Static_assert(sizeof(struct enclave_report) == 432, "REPORT");

/* The enclave that can check a report's MAC. */
struct enclave_target {
	__u8 mrenclave[32];
	__u64 attributes, xfrm;
	__u32 reserved0, miscselect;
	__u8 reserved1[456];
};
_Static_assert(sizeof(struct enclave_target) == 512, "TARGETINFO");

void enclave_report(struct enclave_report *report, const struct enclave_target *target,
		    const __u8 data[REPORT_DATA_SIZE]);

/* For no target, and without data. */
void enclave_report_self(struct enclave_report *report);

#endif
