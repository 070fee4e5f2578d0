// SPDX-License-Identifier: GPL-2.0
/*
 * AES-256-GCM, under keys that are derived from the volume key and a salt. Each CPU draws its own
 * salt, and counts its nonces from zero. No stored counter is ever continued, so no crash, rollback
 * or clone can make a nonce repeat.
 */
#include <crypto/hmac.h>
#include <crypto/sha2.h>
#include <asm/fpu/api.h>
#include <asm/gcm.h>

#include "../../one_copy.h"
#include "cipher.h"

#define CACHED_KEYS 28

struct key_for_salt {
	struct lkl_gcm_key key;
	u8 salt[sizeof_field(struct entry, salt)];
	bool is_set;
};

/* Its CPU uses it between kernel_fpu_begin() and kernel_fpu_end(), when nothing can interrupt. */
struct cpu_cipher {
	u8 ciphertext[FRESH_BLOCK];
	struct key_for_salt own, cached[CACHED_KEYS];
	u32 counter;
};

struct cipher {
	const struct lkl_gcm *gcm;
	struct sha256_state inner, outer; /* HMAC's two hashes, after the key */
	struct cpu_cipher *cpus[];
};

static_assert(VOLUME_KEY_SIZE == SHA256_BLOCK_SIZE);

static void start_hash(struct sha256_state *hash, const u8 *key, u8 pad)
{
	u8 block[SHA256_BLOCK_SIZE];

	for (int i = 0; i < sizeof(block); i++)
		block[i] = key[i] ^ pad;
	sha256_init(hash);
	sha256_update(hash, block, sizeof(block));
	memzero_explicit(block, sizeof(block));
}

/* The salt must be set. */
static void derive(const struct cipher *cipher, struct key_for_salt *slot)
{
	struct sha256_state hash = cipher->inner;
	u8 digest[SHA256_DIGEST_SIZE];

	sha256_update(&hash, slot->salt, sizeof(slot->salt));
	sha256_final(&hash, digest);
	hash = cipher->outer;
	sha256_update(&hash, digest, sizeof(digest));
	sha256_final(&hash, digest);
	lkl_gcm_expand(cipher->gcm, &slot->key, digest);
	memzero_explicit(digest, sizeof(digest));
	slot->is_set = true;
}

static struct cpu_cipher *begin(struct cipher *cipher)
{
	kernel_fpu_begin();
	return cipher->cpus[smp_processor_id()];
}

static void seal(struct cipher *cipher, struct cpu_cipher *cpu, struct entry *entry,
		 const struct label *label, const void *from, void *to, size_t size)
{
	u32 nonce[3] = { 0 };

	if (!cpu->own.is_set || cpu->counter >> COUNTER_BITS) {
		get_random_bytes(cpu->own.salt, sizeof(cpu->own.salt));
		derive(cipher, &cpu->own);
		cpu->counter = 0;
	}
	entry->counter = nonce[0] = cpu->counter++;
	memcpy(entry->salt, cpu->own.salt, sizeof(entry->salt));
	lkl_gcm_seal(cipher->gcm, &cpu->own.key, nonce, label, sizeof(*label), from, to, size,
		     entry->tag);
}

static bool open(struct cipher *cipher, struct cpu_cipher *cpu, const struct entry *entry,
		 const struct label *label, const void *from, void *to, size_t size)
{
	struct key_for_salt *slot = &cpu->cached[entry->salt[0] % CACHED_KEYS];
	u32 nonce[3] = { entry->counter };

	if (!slot->is_set || memcmp(slot->salt, entry->salt, sizeof(slot->salt))) {
		memcpy(slot->salt, entry->salt, sizeof(slot->salt));
		derive(cipher, slot);
	}
	if (lkl_gcm_open(cipher->gcm, &slot->key, nonce, label, sizeof(*label), from, to, size,
			 entry->tag))
		return true;
	memset(to, 0, size);
	return false;
}

void cipher_seal(struct cipher *cipher, struct entry *entry, const struct label *label,
		 const void *from, void *to, size_t size)
{
	seal(cipher, begin(cipher), entry, label, from, to, size);
	kernel_fpu_end();
}

bool cipher_open(struct cipher *cipher, const struct entry *entry, const struct label *label,
		 const void *from, void *to, size_t size)
{
	bool is_good = open(cipher, begin(cipher), entry, label, from, to, size);

	kernel_fpu_end();
	return is_good;
}

/* As one-copy XTS does, such routines reach host memory without hostmem.h, in aligned vectors. */
static bool takes_one_copy(const struct cipher *cipher)
{
	if (!cipher->gcm->touches_once || !READ_ONCE(one_copy_disk.is_on))
		return false;
	this_cpu_add(*one_copy_disk.bytes, FRESH_BLOCK);
	return true;
}

void cipher_seal_to_host(struct cipher *cipher, struct entry *entry, const struct label *label,
			 const void *from, void __host *to)
{
	struct cpu_cipher *cpu = begin(cipher);

	if (takes_one_copy(cipher)) {
		seal(cipher, cpu, entry, label, from, (__force void *)to, FRESH_BLOCK);
	} else {
		seal(cipher, cpu, entry, label, from, cpu->ciphertext, FRESH_BLOCK);
		copy_to_host(to, cpu->ciphertext, FRESH_BLOCK);
	}
	kernel_fpu_end();
}

bool cipher_open_from_host(struct cipher *cipher, const struct entry *entry,
			   const struct label *label, const void __host *from, void *to)
{
	struct cpu_cipher *cpu = begin(cipher);
	const void *ciphertext = (__force const void *)from;
	bool is_good;

	if (!takes_one_copy(cipher)) {
		copy_from_host(cpu->ciphertext, from, FRESH_BLOCK);
		ciphertext = cpu->ciphertext;
	}
	is_good = open(cipher, cpu, entry, label, ciphertext, to, FRESH_BLOCK);
	kernel_fpu_end();
	return is_good;
}

const char *cipher_name(const struct cipher *cipher)
{
	return cipher->gcm->name;
}

struct cipher *cipher_create(const u8 key[VOLUME_KEY_SIZE])
{
	const struct lkl_gcm *gcm = lkl_gcm_fastest();
	struct cipher *cipher;

	if (!gcm)
		return ERR_PTR(-ENOPKG);
	cipher = kzalloc(struct_size(cipher, cpus, nr_cpu_ids), GFP_KERNEL);
	if (!cipher)
		return ERR_PTR(-ENOMEM);
	cipher->gcm = gcm;
	start_hash(&cipher->inner, key, HMAC_IPAD_VALUE);
	start_hash(&cipher->outer, key, HMAC_OPAD_VALUE);
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		cipher->cpus[cpu] = kzalloc(sizeof(struct cpu_cipher), GFP_KERNEL);
		if (!cipher->cpus[cpu]) {
			cipher_destroy(cipher);
			return ERR_PTR(-ENOMEM);
		}
	}
	return cipher;
}

void cipher_destroy(struct cipher *cipher)
{
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
		kfree_sensitive(cipher->cpus[cpu]);
	kfree_sensitive(cipher);
}
