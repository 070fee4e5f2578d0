/* SPDX-License-Identifier: GPL-2.0 */
/* What Linux's side needs of cipher.c, beyond what the core does. */
#ifndef LKL_DRIVERS_BLOCK_FRESH_CIPHER_H
#define LKL_DRIVERS_BLOCK_FRESH_CIPHER_H

#include "enclave/hostmem.h"
#include "fresh.h"

#define VOLUME_KEY_SIZE 64

/* Returns an ERR_PTR if it fails. */
struct cipher *cipher_create(const u8 key[VOLUME_KEY_SIZE]);
void cipher_destroy(struct cipher *cipher);
/* That of Linux's routines. */
const char *cipher_name(const struct cipher *cipher);

/* One block each. */
void cipher_seal_to_host(struct cipher *cipher, struct entry *entry, const struct label *label,
			 const void *from, void __host *to);
bool cipher_open_from_host(struct cipher *cipher, const struct entry *entry,
			   const struct label *label, const void __host *from, void *to);

#endif
