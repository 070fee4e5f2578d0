/* SPDX-License-Identifier: GPL-2.0 */
/* The enclave's side of abi/door.h, for the control device. */
#ifndef LKL_DRIVERS_DOOR_DOOR_H
#define LKL_DRIVERS_DOOR_DOOR_H

/* CONTROL_OPEN_DOOR. */
int door_open(void);

#endif
