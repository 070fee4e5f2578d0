/* SPDX-License-Identifier: GPL-2.0 */
/* The host's side of abi/door.h. */
#ifndef LOADER_NAMED_LINES_H
#define LOADER_NAMED_LINES_H

#include "abi/door.h"

/* Call it after the device process is forked, which must not see the door. */
const struct host_door *lines_create(void);

/* Answers the client's request, and relays its bytes until either side ends the connection. */
void lines_relay(int client);

/* HOST_DOOR_NOTIFY. Never blocks. */
long lines_notify(unsigned long line);

/* After the run: gives the clients a moment to take what the enclave wrote last. */
void lines_finish(void);

#endif
