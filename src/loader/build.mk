# SPDX-License-Identifier: GPL-2.0
# rkt-io-run: every C and assembly file under src/loader/.

LOADER_SRCS := $(sort $(shell find src/loader -name '*.c' -o -name '*.S'))
LOADER_OBJS := $(LOADER_SRCS:%=$(B)/%.o)
# Position-independent, because the enclave takes the bottom of the address space.
LOADER_CFLAGS := $(HOST_CFLAGS) $(WARNINGS) -fPIE -pthread
LOADER_LIBS := -lcrypto

$(LOADER_OBJS): $(B)/%.o: %
	@mkdir -p $(@D)
	$(CC) $(LOADER_CFLAGS) -MMD -MP -c $< -o $@

$(BIN)/rkt-io-run: $(LOADER_OBJS)
	@mkdir -p $(@D)
	$(CC) -pie -pthread -Wl,-z,relro,-z,now,-z,noexecstack $^ $(LOADER_LIBS) -o $@

-include $(LOADER_OBJS:.o=.d)

PRODUCTS += $(if $(wildcard src/loader/main.c),$(BIN)/rkt-io-run,$(LOADER_OBJS))
