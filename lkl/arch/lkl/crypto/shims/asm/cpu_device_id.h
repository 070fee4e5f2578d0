/* SPDX-License-Identifier: GPL-2.0 */
/* x86's ways of asking about the processor, answered from lkl_cpuid(). For initcalls. */
#ifndef _ASM_LKL_CPU_DEVICE_ID_H
#define _ASM_LKL_CPU_DEVICE_ID_H

#include <linux/bits.h>
#include <linux/mod_devicetable.h>
#include <asm/cpuid.h>

/* A feature is a bit of ebx (1) or ecx (2) in a leaf. */
#define CPUID_FEATURE(leaf, reg, bit) ((leaf) << 8 | (reg) << 5 | (bit))

#define X86_FEATURE_PCLMULQDQ CPUID_FEATURE(1, 2, 1)
#define X86_FEATURE_SSSE3 CPUID_FEATURE(1, 2, 9)
#define X86_FEATURE_XMM4_1 CPUID_FEATURE(1, 2, 19)
#define X86_FEATURE_AES CPUID_FEATURE(1, 2, 25)
#define X86_FEATURE_AVX CPUID_FEATURE(1, 2, 28)
#define X86_FEATURE_AVX2 CPUID_FEATURE(7, 1, 5)
#define X86_FEATURE_BMI2 CPUID_FEATURE(7, 1, 8)
#define X86_FEATURE_AVX512F CPUID_FEATURE(7, 1, 16)
#define X86_FEATURE_ADX CPUID_FEATURE(7, 1, 19)
#define X86_FEATURE_SHA_NI CPUID_FEATURE(7, 1, 29)
#define X86_FEATURE_AVX512BW CPUID_FEATURE(7, 1, 30)
#define X86_FEATURE_AVX512VL CPUID_FEATURE(7, 1, 31)
#define X86_FEATURE_VAES CPUID_FEATURE(7, 2, 9)
#define X86_FEATURE_VPCLMULQDQ CPUID_FEATURE(7, 2, 10)

static inline bool boot_cpu_has(unsigned int feature)
{
	u32 regs[4];

	lkl_cpuid(feature >> 8, 0, regs);
	return regs[feature >> 5 & 3] & BIT(feature & 31);
}

#define XFEATURE_MASK_SSE 0x02
#define XFEATURE_MASK_YMM 0x04
#define XFEATURE_MASK_AVX512 0xe0

static inline bool cpu_has_xfeatures(u64 wanted, const char **name)
{
	return (lkl_xfrm() & wanted) == wanted;
}

/* The models of Intel's family 6, which no other maker of processors with AES-NI shares. */
#define INTEL_SKYLAKE_X 0x55
#define INTEL_ICELAKE_X 0x6a
#define INTEL_ICELAKE_D 0x6c
#define INTEL_ICELAKE 0x7d
#define INTEL_ICELAKE_L 0x7e
#define INTEL_TIGERLAKE_L 0x8c
#define INTEL_TIGERLAKE 0x8d
#define INTEL_ICELAKE_NNPI 0x9d

/* clang-format off */
#define X86_MATCH_VFM(intel_model, data) { .family = 6, .model = (intel_model) }
#define X86_MATCH_FEATURE(wanted, data) { .feature = (wanted) }
/* clang-format on */

/* 0 outside family 6. */
static inline unsigned int intel_model(void)
{
	u32 regs[4];

	lkl_cpuid(1, 0, regs);
	return (regs[0] >> 8 & 0xf) == 6 ? (regs[0] >> 12 & 0xf0) | (regs[0] >> 4 & 0xf) : 0;
}

static inline const struct x86_cpu_id *x86_match_cpu(const struct x86_cpu_id *id)
{
	for (; id->feature || id->family; id++) {
		if (id->feature ? boot_cpu_has(id->feature) : id->model == intel_model())
			return id;
	}
	return NULL;
}

/* Poly1305's glue asks only whether this is a Skylake server. */
#define boot_cpu_data ((struct { unsigned int x86_vfm; }){ intel_model() })

#endif
