// SPDX-License-Identifier: GPL-2.0
/* x86's Poly1305, for WireGuard. */
#define CONFIG_AS_AVX512 1

#include "poly1305_glue.c"

/* The assembly runs on from `h` into an array that CRYPTO_LIB_POLY1305_RSIZE sizes. */
static_assert(sizeof(struct poly1305_desc_ctx) - offsetof(struct poly1305_desc_ctx, h) >=
	      sizeof(struct poly1305_arch_internal));
