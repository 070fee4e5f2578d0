/* SPDX-License-Identifier: GPL-2.0 */
/* Collects a renewed TLS certificate from the pieces that the key service's answers carry. */
#ifndef LKL_ANCHOR_RENEWAL_H
#define LKL_ANCHOR_RENEWAL_H

#include "datagram.h"

void renewal_fill_request(struct anchor_message *request);

/* Returns whether the answer had the next piece. */
bool renewal_take_piece(const struct anchor_message *answer);

/* Whether a whole certificate waits for renewal_hand_over(). */
bool renewal_is_ready(void);
int renewal_hand_over(struct anchor_certificate __user *to);

#endif
