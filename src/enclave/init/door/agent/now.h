/* SPDX-License-Identifier: GPL-2.0 */
/* The agent's clock. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_NOW_H
#define ENCLAVE_INIT_DOOR_AGENT_NOW_H

#include <time.h>

static inline long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#endif
