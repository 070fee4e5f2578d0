# SPDX-License-Identifier: GPL-2.0
# rkt-io-run: every C and assembly file under src/host/ and src/loader/.

LOADER_SRCS := $(sort $(shell find src/host src/loader -name '*.c' -o -name '*.S'))
LOADER_OBJS := $(LOADER_SRCS:%=$(B)/%.o)
# Position-independent, because the enclave takes the bottom of the address space.
LOADER_CFLAGS := $(HOST_CFLAGS) $(WARNINGS) -fPIE -pthread
LOADER_LIBS := -lcrypto -luring -lslirp -lmnl

$(LOADER_OBJS): $(B)/%.o: % src/loader/build.mk
	@mkdir -p $(@D)
	@echo "  CC      $*"
	@$(CC) $(LOADER_CFLAGS) -MMD -MP -MT $@ -c $< -o $@

$(B)/src/loader/version.o: $(LINUX_STAMP) $(VERSION_FILE) src/loader/build.mk $(B)/drivers
	@mkdir -p $(@D)
	@echo 'const char rkt_io_version[] = "$(RKT_IO_VERSION)", linux_version[] = "$(LINUX_VERSION)";' \
		'const _Bool has_pci_drivers = $(or $(call with_pci,1),0);' | \
		$(CC) $(LOADER_CFLAGS) -x c -c - -o $@

$(BIN)/rkt-io-run: $(LOADER_OBJS) $(B)/src/loader/version.o
	@mkdir -p $(@D)
	@echo "  LD      $(@F)"
	@$(CC) -pie -pthread -Wl,-z,relro,-z,now,-z,noexecstack $^ $(LOADER_LIBS) -o $@

-include $(LOADER_OBJS:.o=.d)

PRODUCTS += $(BIN)/rkt-io-run
