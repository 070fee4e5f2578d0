/* SPDX-License-Identifier: GPL-2.0 */
/* The job of `rkt-io exec` and `rkt-io attach`. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_COMMAND_H
#define ENCLAVE_INIT_DOOR_AGENT_COMMAND_H

#include "enclave/init/door/agent/session.h"

/* Sets the outcome. When it returns, the command and all that it started are gone. */
void command_run(struct session *session);

#endif
