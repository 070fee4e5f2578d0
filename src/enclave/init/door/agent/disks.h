/* SPDX-License-Identifier: GPL-2.0 */
/* The disks that the client serves. These fail as outcome.h says. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_DISKS_H
#define ENCLAVE_INIT_DOOR_AGENT_DISKS_H

#include "enclave/init/door/agent/session.h"

/* Makes a device of each. It goes away by itself, once nothing has it open. */
void attached_connect(struct session *session);
void attached_mount(struct session *session, unsigned int number, const char *folder);
/* Unmounts all but the tools, and fails if not everything was written. */
void attached_close(struct session *session);

#endif
