/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SGX's numbers and structures, as volume 3D of Intel's manual defines them. The manual also
 * explains the terms that the loader uses, such as TCS, SSA, EPCM and SIGSTRUCT.
 */
#ifndef LOADER_SGX_ARCH_H
#define LOADER_SGX_ARCH_H

#define SGX_PAGE_SIZE 4096

/* ENCLU and its leaves. */
#define ENCLU_SIZE 3
#define EREPORT 0
#define EGETKEY 1
#define EENTER 2
#define ERESUME 3
#define EEXIT 4
#define EACCEPT 5
#define EMODPE 6
#define EACCEPTCOPY 7

#define SGX_PAGE_ATTRIBUTES_MISMATCH 19
#define SGX_PAGE_NOT_MODIFIABLE 20

#define SGX_ATTRIBUTE_INIT 0x01
#define SGX_ATTRIBUTE_DEBUG 0x02
#define SGX_ATTRIBUTE_MODE64BIT 0x04
#define SGX_ATTRIBUTE_PROVISIONKEY 0x10
#define SGX_ATTRIBUTE_EINITTOKENKEY 0x20

#define SGX_MISC_EXINFO 0x1

#define XFRM_LEGACY 0x03
#define XFRM_AVX 0x04
#define XFRM_AVX512 0xe0

#define SGX_TYPE_TCS 1
#define SGX_TYPE_REG 2
#define SGX_TYPE_TRIM 4

/* The permissions have the values of PROT_READ, PROT_WRITE and PROT_EXEC. */
#define SECINFO_R 0x01
#define SECINFO_W 0x02
#define SECINFO_X 0x04
#define SECINFO_RW 0x03
#define SECINFO_RWX 0x07
#define SECINFO_PENDING 0x08
#define SECINFO_MODIFIED 0x10
#define SECINFO_PR 0x20
#define SECINFO_TYPE 0xff00
#define SECINFO_TCS (SGX_TYPE_TCS << 8)
#define SECINFO_REG (SGX_TYPE_REG << 8)
#define SECINFO_TRIM (SGX_TYPE_TRIM << 8)

#define VECTOR_DE 0
#define VECTOR_BR 5
#define VECTOR_UD 6
#define VECTOR_SS 12
#define VECTOR_GP 13
#define VECTOR_PF 14
#define VECTOR_MF 16
#define VECTOR_AC 17
#define VECTOR_XM 19

#define PF_PRESENT 0x0001
#define PF_WRITE 0x0002
#define PF_USER 0x0004
#define PF_FETCH 0x0010
#define PF_SGX 0x8000

#define EXITINFO_HARDWARE 0x300
#define EXITINFO_VALID 0x80000000

#define RFLAGS_ZF 0x40
#define RFLAGS_ARITHMETIC 0x8d5
#define RFLAGS_TF 0x100
#define RFLAGS_DF 0x400
#define RFLAGS_NT 0x4000
#define RFLAGS_RF 0x10000
#define RFLAGS_AC 0x40000
#define RFLAGS_ID 0x200000
/* What a program always has set: the interrupt flag, and a reserved one. */
#define RFLAGS_FIXED 0x202

#define SGX_HASH_SIZE 32
#define SGX_KEY_SIZE 384
#define SGX_KEY_EXPONENT 3

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

#define SGX_PAGE_MASK (~(uint64_t)(SGX_PAGE_SIZE - 1))

struct sgx_secs {
	uint64_t size, base;
	uint32_t ssa_frame_pages, miscselect;
	uint8_t reserved0[24];
	uint64_t attributes, xfrm;
	uint8_t mrenclave[SGX_HASH_SIZE], reserved1[32];
	uint8_t mrsigner[SGX_HASH_SIZE], reserved2[96];
	uint16_t product, version;
	uint8_t reserved3[3836];
};
_Static_assert(sizeof(struct sgx_secs) == SGX_PAGE_SIZE, "SECS");
_Static_assert(offsetof(struct sgx_secs, product) == 256, "SECS");

struct sgx_secinfo {
	uint64_t flags;
	uint8_t reserved[56];
};

struct sgx_tcs {
	uint64_t state, flags, ssa_offset;
	uint32_t cssa, nssa;
	uint64_t entry_offset, aep, fs_offset, gs_offset;
	uint32_t fs_limit, gs_limit;
	uint8_t reserved[4024];
};
_Static_assert(sizeof(struct sgx_tcs) == SGX_PAGE_SIZE, "TCS");

/* An SSA frame starts with an XSAVE area, and ends with EXINFO and then this. */
struct sgx_gprs {
	uint64_t rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi;
	uint64_t r8, r9, r10, r11, r12, r13, r14, r15;
	uint64_t rflags, rip, ursp, urbp;
	uint32_t exitinfo, reserved;
	uint64_t fsbase, gsbase;
};
_Static_assert(sizeof(struct sgx_gprs) == 184, "GPRSGX");

struct sgx_exinfo {
	uint64_t address;
	uint32_t error_code, reserved;
};

struct xsave_area {
	uint16_t fcw, fsw;
	uint8_t ftw, reserved0;
	uint16_t fop;
	uint64_t fip, fdp;
	uint32_t mxcsr, mxcsr_mask;
	uint64_t st[8][2], xmm[16][2];
	uint8_t unused[96];
	uint64_t xstate_bv, xcomp_bv, reserved1[6];
	uint64_t extended[];
};
_Static_assert(sizeof(struct xsave_area) == 576, "XSAVE");

/* The numbers are little-endian. The signature covers `header` and `body`. */
struct sgx_sigstruct {
	struct {
		uint32_t magic0[4], vendor, date, magic1[4], software;
		uint8_t reserved[84];
	} header;
	uint8_t modulus[SGX_KEY_SIZE];
	uint32_t exponent;
	uint8_t signature[SGX_KEY_SIZE];
	struct __attribute__((packed)) {
		uint32_t miscselect, miscselect_mask;
		uint8_t reserved0[20];
		uint64_t attributes, xfrm, attributes_mask, xfrm_mask;
		uint8_t mrenclave[SGX_HASH_SIZE], reserved1[32];
		uint16_t product, version;
	} body;
	uint8_t reserved[12];
	uint8_t q1[SGX_KEY_SIZE], q2[SGX_KEY_SIZE];
};
_Static_assert(sizeof(struct sgx_sigstruct) == 1808, "SIGSTRUCT");
_Static_assert(offsetof(struct sgx_sigstruct, body.mrenclave) == 960, "SIGSTRUCT");

#define SIGSTRUCT_MAGIC0 0x06, 0xe1, 0x10000, 0
#define SIGSTRUCT_MAGIC1 0x101, 0x60, 0x60, 1

struct sgx_report {
	uint8_t cpusvn[16];
	uint32_t miscselect;
	uint8_t reserved0[28];
	uint64_t attributes, xfrm;
	uint8_t mrenclave[SGX_HASH_SIZE], reserved1[32];
	uint8_t mrsigner[SGX_HASH_SIZE], reserved2[96];
	uint16_t product, version;
	uint8_t reserved3[60];
	uint8_t data[64], key_id[32], mac[16];
};
_Static_assert(sizeof(struct sgx_report) == 432, "REPORT");
#endif

#endif
