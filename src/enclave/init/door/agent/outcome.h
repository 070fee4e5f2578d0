/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the session ends. The agent shares code with init, in which fail() and end_saying() end the
 * run. Here they end only the current attempt.
 */
#ifndef ENCLAVE_INIT_DOOR_AGENT_OUTCOME_H
#define ENCLAVE_INIT_DOOR_AGENT_OUTCOME_H

#include "enclave/init/door/agent/session.h"
#include "enclave/init/end.h"

/* As FRAME_EXIT has it. The first line counts. */
extern struct outcome {
	__u8 status;
	char line[LAUNCH_MESSAGE_SIZE];
} outcome;

/* False if `work` has failed. One thread at a time. */
bool attempt(void (*work)(struct session *session), struct session *session);

#endif
