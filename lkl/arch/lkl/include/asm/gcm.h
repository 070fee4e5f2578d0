/* SPDX-License-Identifier: GPL-2.0 */
/* x86's AES-256-GCM for one contiguous message, without the crypto API's cost for each call. */
#ifndef _ASM_LKL_GCM_H
#define _ASM_LKL_GCM_H

#include <linux/types.h>

struct lkl_gcm {
	const char *name;
	int flags;
	/* It loads or stores each byte of a whole page's ciphertext once, in aligned vectors. */
	bool touches_once;
};

struct lkl_gcm_key {
	u8 bytes[832] __aligned(64);
};

/* NULL without AES-NI. */
const struct lkl_gcm *lkl_gcm_fastest(void);

/* The caller of these has called kernel_fpu_begin(). A nonce has 12 bytes, and a tag 16. */
void lkl_gcm_expand(const struct lkl_gcm *gcm, struct lkl_gcm_key *key, const u8 raw[32]);
void lkl_gcm_seal(const struct lkl_gcm *gcm, const struct lkl_gcm_key *key, const void *nonce,
		  const void *label, size_t label_size, const void *from, void *to, size_t size,
		  u8 *tag);
/* `to` is written even if the tag fails. */
bool lkl_gcm_open(const struct lkl_gcm *gcm, const struct lkl_gcm_key *key, const void *nonce,
		  const void *label, size_t label_size, const void *from, void *to, size_t size,
		  const u8 *tag);

#endif
