/* SPDX-License-Identifier: GPL-2.0 */
/* Waits for a child of init, while reaping orphans and handling the host's events. */
#ifndef ENCLAVE_INIT_SUPERVISE_H
#define ENCLAVE_INIT_SUPERVISE_H

#include <stdbool.h>
#include <sys/types.h>

void supervise_init(void);

/* What the host's SIGTERM and SIGHUP become for the program. 0 leaves the default. */
void supervise_set_signals(int stop, int reload);

/*
 * While the program runs, calls `look` whenever the descriptor is readable or anything else has
 * happened. It hears whether the host has demanded a kill, and returns whether the program is to
 * get its reload signal.
 */
void supervise_watch(int fd, bool (*look)(bool is_killed));

/* While the program runs, calls `serve` whenever the descriptor is readable. */
void supervise_serve(int fd, void (*serve)(void));

/*
 * Returns the child's wait status. A signal from the host goes to the child if that is the user's
 * program. Otherwise one that asks for an end ends the run. `terminal` is a descriptor, or -1.
 */
int supervise(pid_t child, int terminal, bool is_program);

/* Handles the events that came before the program starts. */
void supervise_catch_up(int terminal);

/* Whether the host has asked the program to end. */
bool supervise_is_stopping(void);
/* Whether this exit status is only the answer to that. */
bool supervise_was_stopped(int status);

/*
 * For the end of the run, when the host's signals go nowhere. The first never blocks, and says
 * whether the host has demanded a kill, now or earlier. The second waits for init's last child,
 * and returns false if the time runs out or the host demands a kill before that.
 */
bool supervise_is_hurried(void);
bool supervise_await_all(int ms);

/* CLOCK_MONOTONIC. */
long supervise_now_ms(void);

/* How many processes the kernel has killed for lack of memory. */
unsigned long long memory_kills(void);

/* These take a wait status. */
int exit_status(int status);
bool killed_for_memory(int status);

#endif
