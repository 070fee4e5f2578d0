/* SPDX-License-Identifier: GPL-2.0 */
/* Lets clients into a named run. Without a name, or in production without [attach], nothing
 * happens. */
#ifndef ENCLAVE_INIT_DOOR_DOOR_H
#define ENCLAVE_INIT_DOOR_DOOR_H

#include "enclave/init/description.h"
#include "enclave/init/program/user.h"

/* Call it in the initramfs. Returns whether the run has a door. */
bool door_find(void);

/* Clients get init's root, working directory and variables as they are now. */
void door_open(const struct description *description, const struct user *user);

/* Has the agents end their commands and close their disks, and waits a while for that. */
void door_close(void);

#endif
