/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the user what an enclave is waiting for. */
#ifndef LOADER_NOTICES_H
#define LOADER_NOTICES_H

/* Serves HOST_NOTICE. */
long notices_serve(unsigned long notice);

enum run_state {
	RUN_STARTING,
	RUN_AWAITS_KEYS,
	RUN_RUNNING,
	RUN_AWAITS_ANCHORS,
};

/* What follows from the notices so far. */
enum run_state notices_state(void);

#endif
