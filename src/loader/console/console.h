/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Connects the program to the loader's standard streams, terminal and signals. This is the host's
 * side of abi/console.h, as the rest of the loader sees it.
 */
#ifndef LOADER_CONSOLE_CONSOLE_H
#define LOADER_CONSOLE_CONSOLE_H

#include <stdbool.h>

#include "abi/console.h"

/* Call it before anything is opened: a closed standard descriptor becomes /dev/null. */
void console_find_streams(struct launch_streams *streams);

/* Starts a thread for each stream and one for signals. Earlier threads must block all signals. */
const struct host_console *console_start(void);

/* HOST_CONSOLE_NOTIFY. Never blocks. */
long console_notify(unsigned long channel);

/*
 * After the run: waits until all output is written, and fails if it cannot be. A run that was asked
 * to end does not wait for a stalled reader: this then says so, and returns false.
 */
bool console_finish(void);

#endif
