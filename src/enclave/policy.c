// SPDX-License-Identifier: GPL-2.0
/* The rules that a production enclave holds itself to. */
#include "enclave/hostcall.h"
#include "enclave/identity.h"
#include "enclave/policy.h"

#define ATTRIBUTE_DEBUG 2

#define STOP(cause) host_fail(cause, sizeof(cause) - 1)

static volatile _Bool has_secrets;

void policy_enforce(void)
{
	struct enclave_report self;

	if (!enclave_is_production())
		return;
	/*
	 * The host can sign these pages again, with other attributes. A debugger could also skip
	 * this check, so those who read a quote make it again.
	 */
	enclave_report_self(&self);
	if (self.attributes & ATTRIBUTE_DEBUG)
		STOP("this production enclave was started as a debug enclave");
	if (self.xfrm != enclave_policy->xfrm)
		STOP("this production enclave was started with another XFRM than it was signed for");
	/* CPUID is the host's word, so try them. An exception here stops the enclave. */
	__asm__ volatile("aesenc %xmm0, %xmm0; pclmulqdq $0, %xmm0, %xmm0; pxor %xmm0, %xmm0");
}

void policy_guard_secrets(void)
{
	has_secrets = 1;
	host_fence();
}

_Bool policy_withholds_causes(void)
{
	return enclave_is_production() && has_secrets;
}
