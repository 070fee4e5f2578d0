// SPDX-License-Identifier: GPL-2.0
/*
 * One-copy XTS hands host memory to Linux's routines as the build has them. This watches each
 * access that they make to it: a store that was not the last, or a second load, would help the
 * host.
 */
#include <cpuid.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"

#define PAGE 4096
#define TRAP_FLAG 0x100
#define FAULT_IS_STORE 2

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

static char *outside;
static volatile unsigned int width, covered;
static volatile bool expects_stores;

static void on_access(int signal __attribute__((unused)), siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	CHECK_EQ((char *)info->si_addr - outside, covered);
	CHECK_EQ(!!(registers[REG_ERR] & FAULT_IS_STORE), expects_stores);
	covered += width;
	CHECK_EQ(mprotect(outside, PAGE, PROT_READ | PROT_WRITE), 0);
	registers[REG_EFL] |= TRAP_FLAG;
}

static void after_access(int signal __attribute__((unused)),
			 siginfo_t *info __attribute__((unused)), void *context)
{
	CHECK_EQ(mprotect(outside, PAGE, PROT_NONE), 0);
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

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

static bool has(const char *name, bool present)
{
	if (!present)
		printf("skipped the rest: the processor has no %s\n", name);
	return present;
}

int main(void)
{
	unsigned int eax, ebx, ecx = 0, edx;

	outside = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(outside != MAP_FAILED);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_access, .sa_flags = SA_SIGINFO },
		  NULL);
	sigaction(SIGTRAP,
		  &(struct sigaction){ .sa_sigaction = after_access, .sa_flags = SA_SIGINFO },
		  NULL);
	__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);

	if (!has("AVX", __builtin_cpu_supports("avx")))
		return 0;
	WATCH(aesni_avx, 16);
	if (!has("VAES", ecx & bit_VAES && ecx & bit_VPCLMULQDQ))
		return 0;
	WATCH(vaes_avx2, 32);
	if (!has("AVX-512", __builtin_cpu_supports("avx512bw")))
		return 0;
	WATCH(vaes_avx10_256, 32);
	WATCH(vaes_avx10_512, 64);
	return 0;
}
