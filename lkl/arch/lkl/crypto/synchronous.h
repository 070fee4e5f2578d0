/* SPDX-License-Identifier: GPL-2.0 */
/*
 * x86 hides each algorithm under a name that starts with two underscores, behind a wrapper that
 * defers to a work queue wherever vector registers are off limits. Here they never are, so the
 * algorithms are registered as they stand, under their public names.
 */
#ifndef LKL_CRYPTO_SYNCHRONOUS_H
#define LKL_CRYPTO_SYNCHRONOUS_H

#include <crypto/internal/aead.h>
#include <crypto/internal/simd.h>
#include <crypto/internal/skcipher.h>
#include <linux/module.h>

static inline void drop_underscores(char *name)
{
	memmove(name, name + strspn(name, "_"), strlen(name + strspn(name, "_")) + 1);
}

static inline void make_public(struct crypto_alg *alg)
{
	drop_underscores(alg->cra_name);
	drop_underscores(alg->cra_driver_name);
	alg->cra_flags &= ~CRYPTO_ALG_INTERNAL;
}

static inline int register_skciphers(struct skcipher_alg *algs, int count,
				     struct simd_skcipher_alg **wrappers)
{
	for (int i = 0; i < count; i++)
		make_public(&algs[i].base);
	return crypto_register_skciphers(algs, count);
}

static inline int register_aeads(struct aead_alg *algs, int count, struct simd_aead_alg **wrappers)
{
	for (int i = 0; i < count; i++)
		make_public(&algs[i].base);
	return crypto_register_aeads(algs, count);
}

#define simd_register_skciphers_compat register_skciphers
#define simd_register_aeads_compat register_aeads
#define simd_unregister_skciphers(algs, count, wrappers) crypto_unregister_skciphers(algs, count)
#define simd_unregister_aeads(algs, count, wrappers) crypto_unregister_aeads(algs, count)

#endif
