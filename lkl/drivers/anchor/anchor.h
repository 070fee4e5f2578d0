/* SPDX-License-Identifier: GPL-2.0 */
/* The thread that anchors fresh disks at the key service. */
#ifndef LKL_ANCHOR_ANCHOR_H
#define LKL_ANCHOR_ANCHOR_H

#include "enclave/control/anchor.h"

/* CONTROL_ANCHOR. It works once, and the run must end if it fails. */
long anchor_start(const struct control_anchor __user *request);

#endif
