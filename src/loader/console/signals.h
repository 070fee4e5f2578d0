/* SPDX-License-Identifier: GPL-2.0 */
/* Passes the loader's signals on to the program, and says what they have asked for so far. */
#ifndef LOADER_CONSOLE_SIGNALS_H
#define LOADER_CONSOLE_SIGNALS_H

#include <stdbool.h>

/* Which meanings of SIGHUP reach the enclave: both, unless this is called before the start. */
void console_limit_sighup(bool reloads, bool hang_ups);

/* For console_start(). */
void signals_start(void);

/* Whether a signal has lately asked the run to end. */
bool signals_asked_to_end(void);

/* Whether repeated signals have demanded a kill. Any long wait at the end should then give up. */
bool signals_are_hurried(void);

/* As the loader's SIGTERM would, or the third in a row. From any thread. */
void signals_stop_program(bool kills);

#endif
