# SPDX-License-Identifier: GPL-2.0
# Installs rkt-io into a folder, or packs it for Debian. The programs find each other and
# ../lib/rkt-io by their own place, so PREFIX is not compiled in.

PREFIX ?= /usr/local
# The recipes get the path as a variable of the shell, so that it may have blanks and quotes.
INSTALL_TARGETS := install install-setuid install-setuid-no-iommu install-setuid-xdp uninstall
$(INSTALL_TARGETS): export INSTALL_ROOT = $(DESTDIR)$(PREFIX)
.PHONY: $(INSTALL_TARGETS)

INSTALLED_PROGRAMS := $(filter $(BIN)/%,$(PRODUCTS))
INSTALLED_DATA := $(filter $(LIB)/%,$(PRODUCTS))
UNITS := rkt-io-keys.service rkt-io@.service

# The manual pages, the completion and the reference all come from the commands' parsers.
MANUALS := PYTHONPATH=tools RKT_IO_BUILD=$(B) $(PYTHON) -B -m manuals
MANUALS_INPUTS := $(LIB)/settings.json $(BIN)/rkt-io $(wildcard tools/manuals/*.py)
SHARED_FILES := $(foreach name,rkt-io rkt-io-run,man/man1/$(name).1 zsh/site-functions/_$(name) \
	bash-completion/completions/$(name) fish/vendor_completions.d/$(name).fish)

$(SHARED_FILES:%=$(B)/share/%) &: $(MANUALS_INPUTS)
	@echo "  MANUALS share"
	@$(MANUALS) --share $(B)/share

PRODUCTS += $(SHARED_FILES:%=$(B)/share/%)

.PHONY: reference
reference: $(MANUALS_INPUTS)
	@$(MANUALS) --reference docs/reference/commands.md

install: $(INSTALLED_PROGRAMS) $(INSTALLED_DATA) $(SHARED_FILES:%=$(B)/share/%)
	@printf '  INSTALL %s\n' "$$INSTALL_ROOT"
	@install -D -m 755 -t "$$INSTALL_ROOT/bin" $(INSTALLED_PROGRAMS)
	@install -D -m 644 -t "$$INSTALL_ROOT/lib/rkt-io" $(INSTALLED_DATA)
	@rm -rf "$$INSTALL_ROOT/lib/rkt-io/python"
	@for file in $$(cd $(LIB) && find python -type f); do \
		install -D -m 644 $(LIB)/$$file "$$INSTALL_ROOT/lib/rkt-io/$$file" || exit; done
	@for file in $(SHARED_FILES); do \
		install -D -m 644 $(B)/share/$$file "$$INSTALL_ROOT/share/$$file" || exit; done
	@for name in userpci virt2phys xdp; do install -D -m 644 tools/setuid-helpers/rkt-io-userpci.8 \
		"$$INSTALL_ROOT/share/man/man8/rkt-io-$$name.8" || exit; done
	@for name in bundle relay symbols; do install -m 644 tools/manuals/rkt-io-bundle.1 \
		"$$INSTALL_ROOT/share/man/man1/rkt-io-$$name.1" || exit; done
	@install -D -m 644 -t "$$INSTALL_ROOT/lib/systemd/system" $(UNITS:%=tools/systemd/%)
	@for folder in $(notdir $(wildcard docs/*)); do \
		install -D -m 644 -t "$$INSTALL_ROOT/share/doc/rkt-io/$$folder" docs/$$folder/* || exit; done

install_setuid = printf '  SETUID  %s\n' "$$INSTALL_ROOT/bin/$1" && \
	install -o 0 -g 0 -m 4755 -t "$$INSTALL_ROOT/bin" $(BIN)/$1

# Lets the users in /etc/rkt-io/devices.allow drive devices that are behind an IOMMU.
install-setuid: install
	@$(call install_setuid,rkt-io-userpci)

# Also lets them drive devices without one. Such a device can write anywhere in memory, so this is
# as good as making them root.
install-setuid-no-iommu: install-setuid
	@$(call install_setuid,rkt-io-virt2phys)

# Lets them use AF_XDP on the interfaces that devices.allow names.
install-setuid-xdp: install
	@$(call install_setuid,rkt-io-xdp)

uninstall:
	@rm -f $(INSTALLED_PROGRAMS:$(B)/%="$$INSTALL_ROOT"/%) $(SHARED_FILES:%="$$INSTALL_ROOT"/share/%)
	@rm -f $(foreach name,userpci virt2phys xdp,"$$INSTALL_ROOT/share/man/man8/rkt-io-$(name).8")
	@rm -f $(foreach name,bundle relay symbols,"$$INSTALL_ROOT/share/man/man1/rkt-io-$(name).1")
	@rm -f $(UNITS:%="$$INSTALL_ROOT/lib/systemd/system/%")
	@rm -rf "$$INSTALL_ROOT/lib/rkt-io" "$$INSTALL_ROOT/share/doc/rkt-io"

DEB_FOLDER ?= $(B)
DEB_ROOT := $(B)/deb
DEB_LICENCES := $(DEB_ROOT)/usr/share/doc/rkt-io/licences

.PHONY: deb
deb: export DEB = $(DEB_FOLDER)/rkt-io_$(RKT_IO_VERSION)_amd64.deb
deb: $(PRODUCTS)
	@rm -rf $(DEB_ROOT) && $(MAKE) -s install DESTDIR=$(DEB_ROOT) PREFIX=/usr >/dev/null
	@$(call with_pci,install -D -m 644 $(DPDK_SRC)/license/bsd-3-clause.txt $(DEB_LICENCES)/dpdk)
	@$(call with_pci,install -D -m 644 $(SPDK_SRC)/LICENSE $(DEB_LICENCES)/spdk)
	@install -D -m 644 $(MUSL_SRC)/COPYRIGHT $(DEB_LICENCES)/musl
	@printf '  DEB     %s\n' "$$DEB"
	@tools/debian/package.sh $(DEB_ROOT) $(RKT_IO_VERSION) "$$DEB"
	@rm -rf $(DEB_ROOT)
