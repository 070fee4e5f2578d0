/* SPDX-License-Identifier: GPL-2.0 */
/* What a controller does with its I/O queues. */
#ifndef SPDK_QUEUE_PAIR_H
#define SPDK_QUEUE_PAIR_H

#include "nvme_internal.h"

/* Queues get the identifiers from 1 on. NULL on failure. */
struct spdk_queue *queue_create(struct spdk_nvme_ctrlr *driver, unsigned int depth);

/* After a reset: creates the queue on the controller again, and refills it. */
bool queue_restart(struct spdk_queue *queue);

#endif
