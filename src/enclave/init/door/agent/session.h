/* SPDX-License-Identifier: GPL-2.0 */
/* What the agent's two threads share. One moves the streams, and the other does the job. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_SESSION_H
#define ENCLAVE_INIT_DOOR_AGENT_SESSION_H

#include "enclave/init/door/agent/request.h"
#include "enclave/init/program/user.h"

struct session {
	struct request request;
	/* The program's. */
	struct user user;
	struct text_list variables;

	/* The job's ends of the streams. With a terminal, the first three are not used. */
	int ends[STREAM_COUNT];
	char terminal[sizeof("/dev/pts/4294967295")];
	/* Has a byte for each signal, and ends when the job is to. */
	int signals;
};

#endif
