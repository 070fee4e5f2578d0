// SPDX-License-Identifier: GPL-2.0
/* The routines of GCM that a fresh disk lets reach host memory. */
#include "one_copy.h"

/* Linux's struct aes_gcm_key_avx10. The accesses depend only on the size in it. */
static struct key {
	_Alignas(64) uint32_t rounds[120];
	uint32_t size;
	_Alignas(64) uint8_t powers[19][16];
} key = { .size = 32 };

typedef void routine(const struct key *key, const uint32_t counter[4], uint8_t hash[16],
		     const void *from, void *to, int size);

extern routine aes_gcm_enc_update_vaes_avx10_256, aes_gcm_dec_update_vaes_avx10_256;
extern routine aes_gcm_enc_update_vaes_avx10_512, aes_gcm_dec_update_vaes_avx10_512;

static void watch(routine *encrypt, routine *decrypt, unsigned int vector_size)
{
	static const uint32_t counter[4] = { 2 };
	static char inside[PAGE];
	uint8_t hash[16] = { 0 };

	width = vector_size;
	covered = 0, expects_stores = true;
	encrypt(&key, counter, hash, inside, outside, PAGE);
	CHECK_EQ(covered, PAGE);
	covered = 0, expects_stores = false;
	decrypt(&key, counter, hash, outside, inside, PAGE);
	CHECK_EQ(covered, PAGE);
}

int main(void)
{
	watch_outside();
	if (!has_vaes() || !has("AVX-512", __builtin_cpu_supports("avx512bw")))
		return 0;
	watch(aes_gcm_enc_update_vaes_avx10_256, aes_gcm_dec_update_vaes_avx10_256, 32);
	watch(aes_gcm_enc_update_vaes_avx10_512, aes_gcm_dec_update_vaes_avx10_512, 64);
	return 0;
}
