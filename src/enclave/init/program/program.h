/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the user's program, once its files and its network are ready. */
#ifndef ENCLAVE_INIT_PROGRAM_PROGRAM_H
#define ENCLAVE_INIT_PROGRAM_PROGRAM_H

#include "enclave/init/description.h"
#include "enclave/init/program/user.h"

/* As on a Debian host: select() stops at the first, and servers raise theirs to the second. */
#define PROGRAM_OPEN_FILES ((const struct rlimit){ .rlim_cur = 1024, .rlim_max = 524288 })

/*
 * Gives init the program's streams and variables. With `keeps_output`, what would go to /dev/null
 * goes into the kernel's history.
 */
void program_prepare(const struct description *description, const struct user *user,
		     bool keeps_output);

/* Runs it in init's root and working directory, and returns its wait status. */
int program_run(const struct description *description, const struct user *user);

/* Stops what it has left running, and ends the run with its status. */
void program_end(const struct description *description, int status) __attribute__((noreturn));

#endif
