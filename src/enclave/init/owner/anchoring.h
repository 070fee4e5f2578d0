/* SPDX-License-Identifier: GPL-2.0 */
/* init's part in anchoring, from the claim to the end of the run. */
#ifndef ENCLAVE_INIT_OWNER_ANCHORING_H
#define ENCLAVE_INIT_OWNER_ANCHORING_H

#include "enclave/control/anchor.h"
#include "enclave/init/description.h"

/* `server` is the one to ask first. */
void anchoring_start(const struct description *description, const struct anchor_session *session,
		     unsigned int server);

/* The rest do nothing in a run that does not anchor. */

/* Once all processes are killed: reaps them, even those that wait for a silent service. */
void anchoring_reap(void);

/* Once the disks are closed: has their last commits anchored, or reports that as a loss. */
void anchoring_end(const struct launch_result *result);

#endif
