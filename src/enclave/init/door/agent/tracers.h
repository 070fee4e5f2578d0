/* SPDX-License-Identifier: GPL-2.0 */
/* Tells whether a client's command could keep the program stopped. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_TRACERS_H
#define ENCLAVE_INIT_DOOR_AGENT_TRACERS_H

#include <stdbool.h>

/* Whether one of our descendants traces a thread that is not. */
bool tracers_hold_others(void);

#endif
