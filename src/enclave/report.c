// SPDX-License-Identifier: GPL-2.0
/* The enclave's own report. */
#include "abi/layout.h"
#include "enclave/hostcall.h"
#include "enclave/report.h"
#include "enclave/sgx1.h"

#define EREPORT 0
#define MISCSELECT_EXINFO 1
#define ATTRIBUTE_DEBUG 2

struct report {
	__u8 cpusvn[16];
	__u32 miscselect;
	__u8 reserved[28];
	__u64 attributes, xfrm;
	__u8 rest[368];
};
_Static_assert(sizeof(struct report) == 432, "REPORT");

__u64 enclave_xfrm;
_Bool enclave_is_debug;

void enclave_check_report(void)
{
	/* Serves as an empty TARGETINFO and as empty REPORTDATA. */
	static const __u8 zeros[512] __attribute__((aligned(512)));
	static struct report report __attribute__((aligned(512)));

	__asm__ volatile("enclu" : : "a"(EREPORT), "b"(zeros), "c"(zeros), "d"(&report) : "memory");
	/* A component that exits do not scrub would leak. Each layout checks faults in its own way.
	 */
	if (report.xfrm & ~(__u64)ENCLAVE_XFRM_MAX ||
	    (report.miscselect & MISCSELECT_EXINFO) != (enclave_is_sgx1() ? 0 : MISCSELECT_EXINFO))
		host_abort(ABORT_BAD_BOOT, 0);
	enclave_xfrm = report.xfrm;
	enclave_is_debug = report.attributes & ATTRIBUTE_DEBUG;
}
