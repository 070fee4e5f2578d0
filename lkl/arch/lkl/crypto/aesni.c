// SPDX-License-Identifier: GPL-2.0
/*
 * Builds x86's AES for AES-NI and VAES, as synchronous algorithms, and hands its routines to the
 * disks: XTS by asm/one_copy.h, and GCM by asm/gcm.h.
 */
#include <linux/static_call.h>
#include <asm/gcm.h>
#include <asm/one_copy.h>

#include "synchronous.h"

/* After the kernel's own headers, which must not believe these. */
#define CONFIG_X86_64 1
#define CONFIG_AS_VAES 1
#define CONFIG_AS_VPCLMULQDQ 1

/* The vector registers are always usable here, so the glue's way back to AES with tables can go. */
#undef crypto_simd_usable
#define crypto_simd_usable() true

#include "aesni-intel_glue.c"

static const struct {
	struct skcipher_alg *algorithm;
	lkl_xts_routine *encrypt, *decrypt;
} vector_xts[] = {
#define VECTOR_XTS(name)                                                            \
	{                                                                           \
		&aes_xts_alg_##name, aes_xts_encrypt_##name, aes_xts_decrypt_##name \
	}
	VECTOR_XTS(aesni_avx),
	VECTOR_XTS(vaes_avx2),
	VECTOR_XTS(vaes_avx10_256),
	VECTOR_XTS(vaes_avx10_512),
};

bool lkl_xts_cipher_of(struct crypto_skcipher *cipher, struct lkl_xts_cipher *found)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(vector_xts); i++) {
		if (crypto_skcipher_alg(cipher) != vector_xts[i].algorithm)
			continue;
		*found = (struct lkl_xts_cipher){
			.tweak_key = &aes_xts_ctx(cipher)->tweak_ctx,
			.data_key = &aes_xts_ctx(cipher)->crypt_ctx,
			.encrypt_tweak = aes_xts_encrypt_iv,
			.encrypt = vector_xts[i].encrypt,
			.decrypt = vector_xts[i].decrypt,
		};
		return true;
	}
	return false;
}

/* Look-ups pass over an internal algorithm. */
static void offer(struct crypto_alg *algorithm, bool offered)
{
	set_mask_bits(&algorithm->cra_flags, CRYPTO_ALG_INTERNAL,
		      offered ? 0 : CRYPTO_ALG_INTERNAL);
}

void lkl_offer_aes_instructions(bool offered)
{
	offer(&aesni_cipher_alg, offered);
	for (unsigned int i = 0; i < ARRAY_SIZE(aesni_skciphers); i++)
		offer(&aesni_skciphers[i].base, offered);
	for (unsigned int i = 0; i < ARRAY_SIZE(vector_xts); i++)
		offer(&vector_xts[i].algorithm->base, offered);
}

const struct lkl_gcm *lkl_gcm_fastest(void)
{
	static const struct lkl_gcm choices[] = {
		{ "generic-gcm-vaes-avx10_512", FLAG_AVX10_512, true },
		{ "generic-gcm-vaes-avx10_256", FLAG_AVX10_256, true },
		{ "generic-gcm-aesni-avx", FLAG_AVX },
		{ "generic-gcm-aesni", 0 },
	};
	struct crypto_aead *cipher = crypto_alloc_aead("gcm(aes)", 0, 0);
	const struct lkl_gcm *found = NULL;

	if (IS_ERR(cipher))
		return NULL;
	for (unsigned int i = 0; i < ARRAY_SIZE(choices); i++)
		if (!strcmp(crypto_aead_driver_name(cipher), choices[i].name))
			found = &choices[i];
	crypto_free_aead(cipher);
	return found;
}

static_assert(sizeof(struct lkl_gcm_key) >= sizeof(struct aes_gcm_key_avx10) &&
	      sizeof(struct lkl_gcm_key) >= sizeof(struct aes_gcm_key_aesni));

void lkl_gcm_expand(const struct lkl_gcm *gcm, struct lkl_gcm_key *key, const u8 raw[32])
{
	struct aes_gcm_key *expanded = (void *)key;

	aesni_set_key(&expanded->aes_key, raw, AES_KEYSIZE_256);
	aes_gcm_precompute(expanded, gcm->flags);
}

struct gcm_message {
	u32 counter[4]; /* little-endian, as the routines want it */
	u8 hash[16];
};

static void gcm_process(struct gcm_message *message, const struct aes_gcm_key *key, int flags,
			const u8 *nonce, const void *label, size_t label_size, const void *from,
			void *to, size_t size)
{
	/* GCM keeps counter 1 for the tag. */
	*message = (struct gcm_message){ .counter = { 2, get_unaligned_be32(nonce + 8),
						      get_unaligned_be32(nonce + 4),
						      get_unaligned_be32(nonce) } };
	aes_gcm_aad_update(key, message->hash, label, label_size, flags);
	aes_gcm_update(key, message->counter, message->hash, from, to, size, flags);
}

void lkl_gcm_seal(const struct lkl_gcm *gcm, const struct lkl_gcm_key *key, const void *nonce,
		  const void *label, size_t label_size, const void *from, void *to, size_t size,
		  u8 *tag)
{
	struct gcm_message message;

	gcm_process(&message, (const void *)key, gcm->flags | FLAG_ENC, nonce, label, label_size,
		    from, to, size);
	aes_gcm_enc_final((const void *)key, message.counter, message.hash, label_size, size,
			  gcm->flags);
	memcpy(tag, message.hash, sizeof(message.hash));
}

bool lkl_gcm_open(const struct lkl_gcm *gcm, const struct lkl_gcm_key *key, const void *nonce,
		  const void *label, size_t label_size, const void *from, void *to, size_t size,
		  const u8 *tag)
{
	struct gcm_message message;

	gcm_process(&message, (const void *)key, gcm->flags, nonce, label, label_size, from, to,
		    size);
	return aes_gcm_dec_final((const void *)key, message.counter, message.hash, label_size, size,
				 (u8 *)tag, sizeof(message.hash), gcm->flags);
}
