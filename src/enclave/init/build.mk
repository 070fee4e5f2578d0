# SPDX-License-Identifier: GPL-2.0
# The parts of the initramfs: init with our musl, and its helpers with Debian's libraries. One opens
# LUKS disks, and the other waits for a production enclave's owner. A run with a door also has the
# agent and the doorman.

INIT_B := $(B)/init
INIT_SRCS := $(sort $(wildcard src/enclave/init/*.c src/enclave/init/*/*.c))
INIT_OBJS := $(INIT_SRCS:src/enclave/init/%.c=$(INIT_B)/%.o)
INIT_CFLAGS := $(HOST_CFLAGS) $(WARNINGS) -fPIE -fstack-protector-strong

DOOR_AGENT_SRCS := $(sort $(wildcard src/enclave/init/door/agent/*.c))
AGENT_OBJS := $(DOOR_AGENT_SRCS:src/enclave/init/%.c=$(INIT_B)/%.o)

$(INIT_OBJS) $(AGENT_OBJS): $(INIT_B)/%.o: src/enclave/init/%.c $(MUSL_LIBC) src/enclave/init/build.mk
	@mkdir -p $(@D)
	@echo "  CC      init/$*.o"
	@$(MUSL_CC) $(INIT_CFLAGS) -MMD -MP -MT $@ -c $< -o $@

# A build ID would cover the debugging information, and so bring its paths into the measurement.
$(INIT_B)/init: $(INIT_OBJS)
	@$(MUSL_CC) -static-pie -Wl,--build-id=none $^ -o $@

$(LIB)/init.cpio.zst: $(INIT_B)/init $(MUSL_LIBC) src/enclave/init/pack.sh
	@echo "  CPIO    $(@F)"
	@rm -rf $(INIT_B)/$(@F).tree && mkdir -p $(INIT_B)/$(@F).tree/dev $(@D)
	@strip $< -o $(INIT_B)/$(@F).tree/init
	@strip $(MUSL_LIBC) -o $(INIT_B)/ld-musl.so
	@src/enclave/init/pack.sh $(INIT_B)/$(@F).tree $(INIT_B)/ld-musl.so > $@

UNLOCK_SRCS := $(sort $(wildcard src/enclave/init/disks/unlock/*.c)) \
	src/enclave/init/disks/device_mapper.c

$(INIT_B)/unlock: $(UNLOCK_SRCS) $(shell find src/enclave/init -name '*.h') $(shell find src/abi -type f)
	@mkdir -p $(@D)
	@echo "  CC      init/unlock"
	@$(CC) $(INIT_CFLAGS) -pie -Wl,--build-id=none,--dynamic-linker=/unlock/ld-linux-x86-64.so.2 \
		$(UNLOCK_SRCS) -lcryptsetup -o $@

PROVISION_SRCS := $(sort $(wildcard src/enclave/init/owner/provision/*.c))

$(INIT_B)/provision: $(PROVISION_SRCS) $(wildcard src/enclave/init/owner/provision/*.h src/abi/*.h) \
		src/enclave/control/control_device.h
	@mkdir -p $(@D)
	@echo "  CC      init/provision"
	@$(CC) $(INIT_CFLAGS) -D_FORTIFY_SOURCE=2 -pie $(PROVISION_SRCS) -lssl -lcrypto -o $@ \
		-Wl,--build-id=none,--dynamic-linker=/provision/ld-linux-x86-64.so.2

$(INIT_B)/agent: $(AGENT_OBJS) $(patsubst %,$(INIT_B)/%.o,files network/netlink \
		program/executable program/start program/user program/variables)
	@$(MUSL_CC) -static-pie -Wl,--build-id=none $^ -o $@

DOORMAN_SRCS := src/enclave/init/door/doorman/main.c \
	$(patsubst %,src/enclave/init/owner/provision/%.c,frames platform tls)

$(INIT_B)/doorman: $(DOORMAN_SRCS) src/enclave/init/door/protocol.h $(INIT_B)/provision
	@echo "  CC      init/doorman"
	@$(CC) $(INIT_CFLAGS) -D_FORTIFY_SOURCE=2 -pie $(DOORMAN_SRCS) -lssl -lcrypto -o $@ \
		-Wl,--build-id=none,--dynamic-linker=/provision/ld-linux-x86-64.so.2

$(LIB)/attach.cpio.zst: $(INIT_B)/agent $(INIT_B)/doorman src/enclave/init/pack.sh
	@echo "  CPIO    $(@F)"
	@rm -rf $(INIT_B)/$(@F).tree && mkdir -p $(INIT_B)/$(@F).tree/attach $(@D)
	@for name in agent doorman; do strip $(INIT_B)/$$name -o $(INIT_B)/$(@F).tree/attach/$$name; done
	@src/enclave/init/pack.sh $(INIT_B)/$(@F).tree > $@

# glibc loads libgcc_s by name when one of Argon2's threads exits.
$(LIB)/unlock.cpio.zst: MORE_LIBRARIES = $(shell $(CC) -print-file-name=libgcc_s.so.1)

$(INIT_B)/unlock.stand-ins/versions: src/enclave/init/disks/unlock/no_devmapper.sh $(INIT_B)/unlock
	@CC="$(CC)" $^ $(@D)
$(LIB)/unlock.cpio.zst: $(INIT_B)/unlock.stand-ins/versions

# The list of libraries is also written out as a rule, so that an update of one of them reaches the
# archive.
$(LIB)/unlock.cpio.zst $(LIB)/provision.cpio.zst: $(LIB)/%.cpio.zst: $(INIT_B)/% src/enclave/init/pack.sh
	@echo "  CPIO    $(@F)"
	@rm -rf $(INIT_B)/$(@F).tree && mkdir -p $(INIT_B)/$(@F).tree/$* $(@D)
	@strip $< -o $(INIT_B)/$(@F).tree/$*/$*
	@libraries="$$(LD_LIBRARY_PATH=$<.stand-ins ldd $< | sed -nE 's|.* => (/[^ ]+) .*|\1|p' | \
		xargs) $(MORE_LIBRARIES)" && \
		cp $$libraries $(INIT_B)/$(@F).tree/$* && \
		echo "$@: \$$(wildcard $$libraries)" > $(INIT_B)/$(@F).d
	@src/enclave/init/pack.sh $(INIT_B)/$(@F).tree > $@

-include $(INIT_OBJS:.o=.d) $(AGENT_OBJS:.o=.d) $(INIT_B)/unlock.cpio.zst.d $(INIT_B)/provision.cpio.zst.d

PRODUCTS += $(LIB)/init.cpio.zst $(LIB)/unlock.cpio.zst $(LIB)/provision.cpio.zst $(LIB)/attach.cpio.zst
