/* SPDX-License-Identifier: GPL-2.0 */
/* The datagrams between a run and its key service. docs/internals/key-service.md has the format. */
#ifndef LKL_ANCHOR_DATAGRAM_H
#define LKL_ANCHOR_DATAGRAM_H

#include <linux/net.h>

#include "enclave/control/anchor.h"

/* In both directions. An answer repeats the request's number and commits. */
struct anchor_message {
	u64 number;
	u16 has_ended;
	u16 reason; /* an answer's, if it refuses; the last request's has a bad exit status */
	/* A request names the run's newest certificate, and where the piece that it lacks starts.
	 */
	u32 serial, offset;
	/*
	 * In an answer: of all of the certificate, if `piece` has a part. In the last request: how
	 * many parts of the output came before. In one of those, whose number is 0: which, from 1.
	 */
	u32 size;
	struct anchor_commits commits;
	char piece[ANCHOR_PIECE_SIZE];
};

/* A datagram that cannot be sent counts as lost. */
void datagram_send(struct socket *socket, const struct anchor_session *session,
		   const struct launch_endpoint *server, const struct anchor_message *request);

/* Never blocks. Returns 0, -EBADMSG after dropping what is no authentic answer, or -EAGAIN. */
int datagram_receive(struct socket *socket, const struct anchor_session *session,
		     struct anchor_message *answer);

#endif
