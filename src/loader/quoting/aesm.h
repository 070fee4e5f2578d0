/* SPDX-License-Identifier: GPL-2.0 */
/* A client of Intel's quoting service (AESM), for ECDSA quotes. */
#ifndef LOADER_QUOTING_AESM_H
#define LOADER_QUOTING_AESM_H

#include "abi/quoting.h"

#define AESM_DEFAULT_SOCKET "/var/run/aesmd/aesm.socket"
#define AESM_KEY_ID_SIZE 256

struct aesm {
	const char *socket;
	__u8 key_id[AESM_KEY_ID_SIZE]; /* aesm_get_target() chooses it */
	char error[256];
};

/* These block. They return the answer's size, or -1 and set `error`. */
long aesm_get_target(struct aesm *aesm, __u8 target[QUOTING_TARGET_SIZE]);
long aesm_get_quote(struct aesm *aesm, const __u8 report[QUOTING_REPORT_SIZE],
		    __u8 quote[QUOTING_MAX_SIZE]);

#endif
