# SPDX-License-Identifier: GPL-2.0
# tests/fuzz/NAME_fuzzer.c is a target for libFuzzer, under the sanitisers. Its seeds are in seeds/NAME.

FUZZ := $(B)/tests/fuzz
FUZZERS := $(patsubst %.c,$(B)/%,$(wildcard tests/fuzz/*_fuzzer.c))
LIBFUZZER = $(lastword $(wildcard /usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.fuzzer-x86_64.a))
TEST_PRODUCTS += $(FUZZERS)

$(FUZZ)/coverage.o: tests/fuzz/coverage.c
	@mkdir -p $(@D)
	@$(CC) $(HOST_CFLAGS) $(WARNINGS) -Wno-builtin-declaration-mismatch -c $< -o $@

$(FUZZ)/parts/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(TEST_CFLAGS) -O1 $(SANITIZERS) $(COVERAGE) -MMD -MP -c $< -o $@

$(FUZZERS): $(B)/%: %.c $(FUZZ)/coverage.o
	@echo "  CC      $*"
	@$(CC) $(TEST_CFLAGS) -O1 -I. $(SANITIZERS) $(COVERAGE) -MMD -MP -MF $@.d $< \
		-Wl,--whole-archive $(LIBFUZZER) -Wl,--no-whole-archive $(filter %.o,$^) \
		$(filter %/loader.a,$^) $(COVERAGE_LIBS) $(TEST_LIBS) -lstdc++ -lm -o $@

$(FUZZ)/virtio_fuzzer: $(B)/tests/dpdk/dpdk.o
$(FUZZ)/nvme_fuzzer: $(DISK_RIG_OBJS) $(DISK_RIG)/driver/spdk.o
$(FUZZ)/nvme_fuzzer $(FUZZ)/virtio_fuzzer: TEST_LIBS += -luring -Wl,--wrap=posix_memalign
$(FUZZ)/frames_fuzzer: $(addprefix $(FUZZ)/parts/,lkl/drivers/net/verdict.o \
	$(addprefix src/loader/devices/,frames/packet.o frames/trains.o user/filter.o user/tcp/segment.o))
$(FUZZ)/instructions_fuzzer: $(DECODER)/decoder.o
$(FUZZ)/instructions_fuzzer: TEST_CFLAGS += $(DECODER_CFLAGS)
$(FUZZ)/loader_fuzzer: $(patsubst %,$(FUZZ)/parts/src/loader/%.o,bundle/bundle \
	$(addprefix settings/,flags table files/inputs files/text_file files/wireguard_file \
		$(addprefix parsers/,disks general key_service network program publish strace_filter)) \
	quoting/protobuf) $(FUZZ)/parts/src/host/values.o \
	$(B)/src/signer/loader.a $(B)/src/loader/version.o
$(FUZZ)/loader_fuzzer: TEST_LIBS += -lcrypto -Wl,--wrap=buffer_add,--wrap=list_append,--wrap=vasprintf

-include $(FUZZERS:=.d) $(shell find $(FUZZ)/parts -name '*.d' 2> /dev/null)

# Such as `make fuzz TESTS="-k virtio" FUZZ_SECONDS=60`.
FUZZ_SECONDS ?= 600
.PHONY: fuzz
fuzz: setup
	@RKT_IO_FUZZ_SECONDS=$(FUZZ_SECONDS) $(MAKE) test TESTS="tests/fuzz/test_fuzzers.py -s $(TESTS)"
