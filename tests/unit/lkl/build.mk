# SPDX-License-Identifier: GPL-2.0
# Linux's instruction decoder, as its tools build it for the host.

DECODER := $(B)/tests/unit/lkl/decoder
DECODER_SRC = $(LINUX_SRC)/tools/arch/x86
DECODER_CFLAGS = -isystem $(DECODER_SRC)/include -isystem $(LINUX_SRC)/tools/include

$(DECODER)/decoder.o: $(LINUX_STAMP)
	@mkdir -p $(@D)
	@awk -f $(DECODER_SRC)/tools/gen-insn-attr-x86.awk $(DECODER_SRC)/lib/x86-opcode-map.txt \
		> $(@D)/inat-tables.c
	@$(CC) -O2 -w -r -nostdlib $(DECODER_CFLAGS) -I$(@D) $(DECODER_SRC)/lib/insn.c \
		$(DECODER_SRC)/lib/inat.c -o $@

DECODER_TESTS := $(addprefix $(B)/tests/unit/lkl/arch/lkl/kernel/,traps/accesses_test \
	patch/patch_window_test)
$(DECODER_TESTS): $(DECODER)/decoder.o
$(DECODER_TESTS): TEST_CFLAGS += $(DECODER_CFLAGS)

# The very objects that are linked into the enclave.
$(B)/tests/unit/lkl/xts_test: TEST_LIBS += $(KERNEL_OUT)/arch/x86/crypto/aes-xts-avx-x86_64.o \
	-z noexecstack
$(B)/tests/unit/lkl/gcm_test: TEST_LIBS += $(KERNEL_OUT)/arch/x86/crypto/aes-gcm-avx10-x86_64.o \
	-z noexecstack
$(B)/tests/unit/lkl/xts_test $(B)/tests/unit/lkl/gcm_test: $(LIB)/enclave.elf

# With Linux's lists, as its tools have them.
$(B)/tests/unit/lkl/drivers/block/fresh/crash_test: $(LINUX_STAMP)
$(B)/tests/unit/lkl/drivers/block/fresh/crash_test: TEST_CFLAGS += -isystem $(LINUX_SRC)/tools/include \
	-Wno-missing-field-initializers
