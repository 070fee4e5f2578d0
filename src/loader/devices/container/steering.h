/* SPDX-License-Identifier: GPL-2.0 */
/* Joins a container's interface to a TAP, by filters of the host kernel's traffic control. */
#ifndef LOADER_DEVICES_CONTAINER_STEERING_H
#define LOADER_DEVICES_CONTAINER_STEERING_H

#include <stdbool.h>
#include <stdint.h>

/*
 * All that arrives at either leaves by the other, but TCP for `kept_port` stays with the host's
 * kernel, unless that is 0. Returns false and sets errno on failure.
 */
bool steering_join(unsigned int interface, unsigned int tap, uint16_t kept_port);

/* Takes away what steering_join() gave the interface, in this run or a killed one. */
void steering_undo(unsigned int interface);

#endif
