/* SPDX-License-Identifier: GPL-2.0 */
/* Keys that the processor gives only to this enclave, or to those of its signer. */
#ifndef ENCLAVE_SEAL_H
#define ENCLAVE_SEAL_H

#include <linux/types.h>

#define SEAL_KEY_SIZE 16

/* The values of KEYREQUEST.KEYPOLICY. */
enum seal_policy {
	SEAL_TO_ENCLAVE = 1,
	SEAL_TO_SIGNER = 2,
};

/* Returns 0, or EGETKEY's error code. */
unsigned int enclave_seal_key(enum seal_policy policy, __u8 key[SEAL_KEY_SIZE]);

#endif
