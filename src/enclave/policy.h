/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells whether this is a production enclave, which is one that `rkt-io sign` made and the host
 * cannot debug, and what it may then tell the host.
 */
#ifndef ENCLAVE_POLICY_H
#define ENCLAVE_POLICY_H

#include "abi/production.h"

#define enclave_policy ((const struct enclave_policy *)ENCLAVE_POLICY)

static inline _Bool enclave_is_production(void)
{
	return enclave_policy->flags & POLICY_PRODUCTION;
}

static inline _Bool enclave_has_console(void)
{
	return !enclave_is_production() || enclave_policy->flags & POLICY_CONSOLE;
}

static inline _Bool enclave_has_door(void)
{
	return !enclave_is_production() || enclave_policy->flags & POLICY_ATTACH;
}

/* The rest is for the kernel. */

/* What the host hears in place of the cause of a failure. */
#define WITHHELD_CAUSE "the enclave failed, and in production does not tell the host why"

/*
 * A production enclave explains its failures only until policy_guard_secrets(), which comes before
 * the first secret can exist.
 */
void policy_guard_secrets(void);
_Bool policy_withholds_causes(void);

#endif
