/* SPDX-License-Identifier: GPL-2.0 */
/* The pipes, the terminal and the sockets between the agent's streams and its job. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_PLUMBING_H
#define ENCLAVE_INIT_DOOR_AGENT_PLUMBING_H

#include "enclave/init/door/agent/session.h"
#include "enclave/init/door/agent/streams.h"

/* Makes those that the request needs. Fails as outcome.h says. */
void plumbing_lay(struct session *session, struct streams *streams);

#endif
