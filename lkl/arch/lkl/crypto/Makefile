# SPDX-License-Identifier: GPL-2.0
# x86's AES-NI and VAES code, unchanged. The headers in shims/ stand in for x86's own.

X86_CRYPTO := ../../x86/crypto

obj-y += aesni.o
obj-y += $(addprefix $(X86_CRYPTO)/,aesni-intel_asm.o aes_ctrby8_avx-x86_64.o aes-xts-avx-x86_64.o \
	aes-gcm-aesni-x86_64.o aes-gcm-avx10-x86_64.o)

ccflags-y += -I$(src)/shims -I$(srctree)/arch/x86/crypto
asflags-y += -I$(src)/shims -DRET=ret -DCONFIG_X86_64 -DCONFIG_AS_VAES -DCONFIG_AS_VPCLMULQDQ
