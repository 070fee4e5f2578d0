# SPDX-License-Identifier: GPL-2.0
# What `rkt-io sign` needs: rkt-io-bundle, and the versions of what each part of the enclave holds.

# From an archive, the linker takes only the loader's objects that are needed.
$(B)/src/signer/loader.a: $(filter-out %/loader/main.c.o,$(LOADER_OBJS))
	@mkdir -p $(@D)
	@rm -f $@ && $(AR) qcs $@ $^

$(BIN)/rkt-io-bundle: $(wildcard src/signer/*.[ch]) $(B)/src/signer/loader.a
	@mkdir -p $(@D)
	@echo "  CC      $(@F)"
	@$(CC) $(LOADER_CFLAGS) -pie -Wl,-z,relro,-z,now,-z,noexecstack $(filter-out %.h,$^) -lcrypto -o $@

$(LIB)/settings.json: $(BIN)/rkt-io-bundle
	@mkdir -p $(@D) && $< describe > $@

# It reads the table at each start.
$(BIN)/rkt-io: $(LIB)/settings.json

PCI_VERSIONS = dpdk "$$(cat $(DPDK_SRC)/VERSION)" \
	spdk "$$(awk '$$2 ~ /^SPDK_VERSION_M/ { printf "%s%02d", dot, $$3; dot = "." }' \
		$(SPDK_SRC)/include/spdk/version.h)"

$(LIB)/init.packages: $(LIB)/enclave.elf $(LIB)/init.cpio.zst src/signer/build.mk
	@printf '%s %s\n' rkt-io $(RKT_IO_VERSION) linux $(LINUX_VERSION) \
		musl "$$(cat $(MUSL_SRC)/VERSION)" $(call with_pci,$(PCI_VERSIONS)) \
		gcc "$$($(CC) -dumpfullversion)" > $@

$(LIB)/unlock.packages $(LIB)/provision.packages: $(LIB)/%.packages: $(LIB)/%.cpio.zst \
		src/signer/packages.sh
	@src/signer/packages.sh $(INIT_B)/$*.cpio.zst.tree/$* > $@

PRODUCTS += $(BIN)/rkt-io-bundle $(LIB)/settings.json \
	$(addprefix $(LIB)/,init.packages unlock.packages provision.packages)

.PHONY: trusted-base
trusted-base: $(addprefix $(LIB)/,enclave.elf init.cpio.zst unlock.cpio.zst provision.cpio.zst attach.cpio.zst)
	@$(PYTHON) tools/trusted_base.py $(B)

.PHONY: configuration-reference
reference: configuration-reference
configuration-reference: $(LIB)/settings.json
	@$(TOOLS_ENV) $(PYTHON) -m manuals.configuration > docs/reference/configuration.md
