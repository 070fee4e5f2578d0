# SPDX-License-Identifier: GPL-2.0
# The two parts of the initramfs: init with our musl, and the helper that opens LUKS disks.

INIT_B := $(B)/init
INIT_OBJS := $(patsubst src/enclave/init/%.c,$(INIT_B)/%.o,$(sort $(wildcard src/enclave/init/*.c)))
INIT_CFLAGS := $(HOST_CFLAGS) $(WARNINGS) -fPIE -fstack-protector-strong

$(INIT_OBJS): $(INIT_B)/%.o: src/enclave/init/%.c $(MUSL_LIBC) src/enclave/init/build.mk
	@mkdir -p $(@D)
	@echo "  CC      init/$*.o"
	@$(MUSL_CC) $(INIT_CFLAGS) -MMD -MP -MT $@ -c $< -o $@

# A build ID would cover the debugging information, and so bring its paths into the measurement.
$(INIT_B)/init: $(INIT_OBJS)
	@$(MUSL_CC) -static-pie -Wl,--build-id=none $^ -o $@

$(LIB)/init.cpio: $(INIT_B)/init $(MUSL_LIBC) src/enclave/init/pack.sh
	@echo "  CPIO    $(@F)"
	@rm -rf $(INIT_B)/$(@F).tree && mkdir -p $(INIT_B)/$(@F).tree/dev $(@D)
	@strip $< -o $(INIT_B)/$(@F).tree/init
	@strip $(MUSL_LIBC) -o $(INIT_B)/$(@F).tree/ld-musl.so
	@src/enclave/init/pack.sh $(INIT_B)/$(@F).tree > $@

UNLOCK_SRCS := $(sort $(wildcard src/enclave/init/unlock/*.c)) src/enclave/init/device_mapper.c

$(INIT_B)/unlock: $(UNLOCK_SRCS) $(wildcard src/enclave/init/*.h src/enclave/init/unlock/*.h) \
		src/abi/launch.h
	@mkdir -p $(@D)
	@echo "  CC      init/unlock"
	@$(CC) $(INIT_CFLAGS) -pie -Wl,--build-id=none,--dynamic-linker=/unlock/ld-linux-x86-64.so.2 \
		$(UNLOCK_SRCS) -lcryptsetup -o $@

# glibc loads libgcc_s by name when one of Argon2's threads exits. The list of libraries is also
# written out as a rule, so that an update of one of them reaches the archive.
$(LIB)/unlock.cpio: $(INIT_B)/unlock src/enclave/init/pack.sh
	@echo "  CPIO    $(@F)"
	@rm -rf $(INIT_B)/$(@F).tree && mkdir -p $(INIT_B)/$(@F).tree/unlock $(@D)
	@strip $< -o $(INIT_B)/$(@F).tree/unlock/unlock
	@libraries="$$(ldd $< | sed -nE 's|.* => (/[^ ]+) .*|\1|p' | xargs) \
		$$($(CC) -print-file-name=libgcc_s.so.1)" && \
		cp $$libraries $(INIT_B)/$(@F).tree/unlock && \
		echo "$@: \$$(wildcard $$libraries)" > $(INIT_B)/$(@F).d
	@src/enclave/init/pack.sh $(INIT_B)/$(@F).tree > $@

-include $(INIT_OBJS:.o=.d) $(INIT_B)/unlock.cpio.d

PRODUCTS += $(LIB)/init.cpio $(LIB)/unlock.cpio
