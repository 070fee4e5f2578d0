/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for a child, while orphans are reaped and the host's events are handled. */
#ifndef ENCLAVE_INIT_SUPERVISE_H
#define ENCLAVE_INIT_SUPERVISE_H

#include <stdbool.h>
#include <sys/types.h>

void supervise_init(void);

/*
 * Returns the child's wait status. A signal from the host goes to the child if that is the user's
 * program, and otherwise ends the run. `terminal` is a descriptor, or -1.
 */
int supervise(pid_t child, int terminal, bool is_program);

/* Handles the events that came before the program starts. */
void supervise_catch_up(int terminal);

/* How many processes the kernel has killed for lack of memory. */
unsigned long long memory_kills(void);

/* These take a wait status. */
int exit_status(int status);
bool killed_for_memory(int status);

#endif
