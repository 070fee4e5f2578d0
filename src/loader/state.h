/* SPDX-License-Identifier: GPL-2.0 */
/* How far a run has come, in the words of `rkt-io ps` and --metrics. */
#ifndef LOADER_STATE_H
#define LOADER_STATE_H

#include "loader/settings/options.h"

/* All that state_text() may return, and then NULL. */
extern const char *const state_texts[];

const char *state_text(const struct options *options);

/* Whether its program has started, and has not been asked to end. */
bool state_is_running(const struct options *options);

/* Whether its kernel answers within a few seconds. True of a bundle that is too old to be asked. */
bool state_is_alive(const struct options *options);

#endif
