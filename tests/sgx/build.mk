# SPDX-License-Identifier: GPL-2.0
# A small enclave that tests the loader and the emulator, and the programs that load it.

SGX_TESTS := $(B)/tests/sgx
SGX_OBJS := $(filter $(addprefix $(B)/src/loader/,sgx/% enclave.c.o wake.c.o),$(LOADER_OBJS))

$(SGX_TESTS)/enclave.elf: $(wildcard tests/sgx/enclave/* src/abi/*.h) tests/sgx/hooks.h \
		src/loader/sgx/arch.h
	@mkdir -p $(@D)
	@echo "  CC      $(@:$(B)/%=%)"
	@$(CC) $(ENCLAVE_CFLAGS) $(WARNINGS) -Itests -ffreestanding -nostdlib -static \
		-Wl,-Ttext-segment=0x70000000,-z,noexecstack $(filter %.c %.S,$^) -o $@

$(SGX_TESTS)/load $(SGX_TESTS)/sign: $(SGX_TESTS)/%: tests/sgx/%.c tests/sgx/hooks.h $(SGX_OBJS)
	@mkdir -p $(@D)
	@echo "  CC      $(@:$(B)/%=%)"
	@$(CC) $(TEST_CFLAGS) -fPIE -pie $(filter-out %.h,$^) $(LOADER_LIBS) -o $@

$(B)/tests/unit/loader/sgx/emulator_test: $(SGX_OBJS)
$(addprefix $(B)/tests/unit/loader/sgx/,emulator_test measure_test): TEST_LIBS := $(LOADER_LIBS)

# One folder up, from where it finds $(LIB) as rkt-io-run does.
$(B)/tests/lying-run: tests/sgx/lying_loader.c $(LOADER_OBJS) $(B)/src/loader/version.o
	@mkdir -p $(@D)
	@echo "  CC      $(@:$(B)/%=%)"
	@$(CC) $(TEST_CFLAGS) -fPIE -pie -Wl,--wrap=sgx_call_vdso $^ $(LOADER_LIBS) -o $@

TEST_PRODUCTS += $(addprefix $(SGX_TESTS)/,enclave.elf load sign) $(B)/tests/lying-run
