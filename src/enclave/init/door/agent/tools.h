/* SPDX-License-Identifier: GPL-2.0 */
/* The root of `rkt-io attach`. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_TOOLS_H
#define ENCLAVE_INIT_DOOR_AGENT_TOOLS_H

#include "enclave/init/door/agent/session.h"

/* Moves the calling thread from the program's root into a mount namespace with the tools. */
void tools_enter(struct session *session);

#endif
