# SPDX-License-Identifier: GPL-2.0
# The musl whose system calls are function calls. It works only inside the enclave.

MUSL_B := $(B)/musl
MUSL_PATCHES := $(sort $(wildcard musl/patches/*.patch))

# The library and dynamic linker, and the target to depend on before using MUSL_CC.
MUSL_LIBC := $(MUSL_B)/lib/libc.so
# Links dynamically, or with -static or -static-pie. Processes share one address space, so a program
# that runs beside the user's must not be plain -static, which sits at 0x400000.
MUSL_CC := $(CC) -specs $(MUSL_B)/gcc.specs

# With unwind tables, so that a backtrace gets through the library.
MUSL_CFLAGS := -fcf-protection=none -fasynchronous-unwind-tables

# Where the host's compiler finds Linux's headers, which musl does not bring.
UAPI_FOLDERS = $(patsubst %/types.h,%,$(filter %/linux/types.h %/asm/types.h %/asm-generic/types.h, \
	$(shell $(CC) -M -include linux/types.h -x c /dev/null)))

$(MUSL_B)/tree/config.mak: $(MUSL_STAMP) $(MUSL_PATCHES) musl/kernel_call.h src/abi/call.h musl/build.mk
	@echo "  CONFIG  musl"
	@rm -rf $(MUSL_B) && mkdir -p $(MUSL_B)
	@cp -R --no-preserve=mode $(MUSL_SRC)/. $(@D) && chmod +x $(@D)/tools/*.sh
	@for patch in $(MUSL_PATCHES); do patch -s -F0 -p1 -d $(@D) < $$patch || exit; done
	@cp musl/kernel_call.h $(@D)/arch/x86_64/
	@install -D -m 644 src/abi/call.h $(@D)/arch/x86_64/abi/call.h
	@cd $(@D) && CC="$(CC)" CFLAGS="$(MUSL_CFLAGS)" LDFLAGS= \
		sh ./configure --prefix=$(MUSL_B) --disable-wrapper > configure.log || \
		{ tail configure.log; exit 1; }

# One set of position-independent objects serves both libraries. musl's own `install` would
# replace the machine's /lib/ld-musl-x86_64.so.1.
$(MUSL_LIBC): $(MUSL_B)/tree/config.mak musl/gcc.specs.in
	@echo "  MAKE    musl"
	@$(MAKE) -s -C $(MUSL_B)/tree DESTDIR= CPPFLAGS=-w AOBJS='$$(LOBJS)' all install-headers
	@ln -sf $(UAPI_FOLDERS) $(MUSL_B)/include/
	@sed 's|@ROOT@|$(MUSL_B)|g' musl/gcc.specs.in > $(MUSL_B)/gcc.specs
	@cp -R $(MUSL_B)/tree/lib $(MUSL_B)/

TEST_PRODUCTS += $(MUSL_LIBC)
