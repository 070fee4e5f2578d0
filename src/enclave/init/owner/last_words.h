/* SPDX-License-Identifier: GPL-2.0 */
/* What a run that ends badly tells its key service. */
#ifndef ENCLAVE_INIT_OWNER_LAST_WORDS_H
#define ENCLAVE_INIT_OWNER_LAST_WORDS_H

#include "enclave/control/anchor.h"

/* For `report-output`: from now on, the program's output is kept. Ends the run on failure. */
void last_words_keep_output(void);

/* Leaves them zero if the run ends well, or only as the host asked. */
void last_words_gather(struct anchor_last_words *words, const struct launch_result *result);

#endif
