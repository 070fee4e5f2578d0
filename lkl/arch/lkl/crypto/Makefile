# SPDX-License-Identifier: GPL-2.0
# x86's vector code for AES, SHA-256 and WireGuard, unchanged. The headers in shims/ stand in for
# x86's own.

X86_CRYPTO := ../../x86/crypto

obj-y += aesni.o aegis.o sha256.o chacha.o poly1305.o poly1305-asm.o curve25519.o
obj-y += $(addprefix $(X86_CRYPTO)/,aesni-intel_asm.o aes_ctrby8_avx-x86_64.o aes-xts-avx-x86_64.o \
	aes-gcm-aesni-x86_64.o aes-gcm-avx10-x86_64.o aegis128-aesni-asm.o \
	sha256-ssse3-asm.o sha256-avx-asm.o sha256-avx2-asm.o sha256_ni_asm.o \
	chacha-ssse3-x86_64.o chacha-avx2-x86_64.o chacha-avx512vl-x86_64.o)

ccflags-y += -I$(src)/shims -I$(srctree)/arch/x86/crypto
asflags-y += -I$(src)/shims -DRET=ret -DCONFIG_X86_64 -DCONFIG_AS_VAES -DCONFIG_AS_VPCLMULQDQ \
	-DCONFIG_AS_AVX512

quiet_cmd_perlasm = PERLASM $@
      cmd_perlasm = $(PERL) $< > $@

targets += poly1305-asm.S
$(obj)/poly1305-asm.S: $(srctree)/arch/x86/crypto/poly1305-x86_64-cryptogams.pl FORCE
	$(call if_changed,perlasm)
