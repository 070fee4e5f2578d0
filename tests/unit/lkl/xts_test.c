// SPDX-License-Identifier: GPL-2.0
/* The routines of XTS that dm-crypt lets reach host memory. */
#include "one_copy.h"

struct key {
	_Alignas(64) uint32_t rounds[120];
	uint32_t size;
};

typedef void routine(const struct key *key, const void *from, void *to, unsigned int size,
		     uint8_t tweak[16]);

extern routine aes_xts_encrypt_aesni_avx, aes_xts_decrypt_aesni_avx;
extern routine aes_xts_encrypt_vaes_avx2, aes_xts_decrypt_vaes_avx2;
extern routine aes_xts_encrypt_vaes_avx10_256, aes_xts_decrypt_vaes_avx10_256;
extern routine aes_xts_encrypt_vaes_avx10_512, aes_xts_decrypt_vaes_avx10_512;

static void watch(routine *encrypt, routine *decrypt, unsigned int vector_size)
{
	static char inside[PAGE];
	static struct key key;
	uint8_t tweak[16] = { 1 };

	width = vector_size;
	for (key.size = 16; key.size <= 32; key.size += 8) {
		for (unsigned int size = 512; size <= PAGE; size *= 2) {
			covered = 0, expects_stores = true;
			encrypt(&key, inside, outside, size, tweak);
			CHECK_EQ(covered, size);
			covered = 0, expects_stores = false;
			decrypt(&key, outside, inside, size, tweak);
			CHECK_EQ(covered, size);
		}
	}
}

#define WATCH(name, vector_size) watch(aes_xts_encrypt_##name, aes_xts_decrypt_##name, vector_size)

int main(void)
{
	watch_outside();
	if (!has("AVX", __builtin_cpu_supports("avx")))
		return 0;
	WATCH(aesni_avx, 16);
	if (!has_vaes())
		return 0;
	WATCH(vaes_avx2, 32);
	if (!has("AVX-512", __builtin_cpu_supports("avx512bw")))
		return 0;
	WATCH(vaes_avx10_256, 32);
	WATCH(vaes_avx10_512, 64);
	return 0;
}
