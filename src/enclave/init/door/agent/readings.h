/* SPDX-License-Identifier: GPL-2.0 */
/* The jobs that only read, and so need no program in the image. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_READINGS_H
#define ENCLAVE_INIT_DOOR_AGENT_READINGS_H

#include "enclave/init/door/agent/session.h"

void readings_logs(struct session *session);
/* Some files of /proc, each as its name and its text, with a NUL after both. */
void readings_survey(struct session *session);

#endif
