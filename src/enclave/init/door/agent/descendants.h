/* SPDX-License-Identifier: GPL-2.0 */
/* The command, and all that it starts. SIGCHLD must be blocked in every thread. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_DESCENDANTS_H
#define ENCLAVE_INIT_DOOR_AGENT_DESCENDANTS_H

#include <sys/types.h>

/* Before the command starts: makes orphans our children. There are no cgroups to find them by. */
void descendants_adopt(void);

/* Passes on each byte of `signals`. Returns the exit status, or fails if that descriptor ends. */
int descendants_await(pid_t command, int signals);

/* Hangs up on all, kills those that stay, and returns when they are gone. */
void descendants_end(void);

#endif
