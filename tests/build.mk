# SPDX-License-Identifier: GPL-2.0
# The tests' C code. A build.mk in a folder below may add to it. Flags for one target go in its
# TEST_CFLAGS and TEST_LIBS.

STOCK_MUSL_CC ?= musl-gcc
TEST_CFLAGS = $(HOST_CFLAGS) $(WARNINGS) -Itests -pthread

# tests/programs/*/NAME.c becomes $(B)/tests/programs/NAME-glibc and NAME-musl, both dynamically
# linked as a user would. The other variants are built for those who add them to TEST_PRODUCTS.
PROGRAMS := $(B)/tests/programs
PROGRAM_NAMES := $(basename $(notdir $(wildcard tests/programs/*/*.c)))
TEST_PRODUCTS += $(foreach libc,glibc musl,$(PROGRAM_NAMES:%=$(PROGRAMS)/%-$(libc)))

# Debian's musl-gcc has none of Linux's headers.
UAPI := $(B)/uapi
$(UAPI):
	@rm -rf $@.new && mkdir -p $@.new && ln -s $(UAPI_FOLDERS) $@.new && mv $@.new $@

# $(call program_variant,folder,variant,compiler[,subfolder of the sources])
define program_variant
$(B)/$1/%-$2: $1$4/%.c | $(UAPI)
	@mkdir -p $(B)/$1$4
	@echo "  CC      $$(@:$(B)/%=%)"
	@$3 $$(TEST_CFLAGS) -MMD -MP -MF $(B)/$1$4/$$(@F).d $$< $$(TEST_LIBS) -o $$@
endef

test_variant = $(foreach folder,$(patsubst tests/programs%/,%,$(wildcard tests/programs/*/)), \
	$(if $(wildcard tests/programs$(folder)/*.c), \
		$(eval $(call program_variant,tests/programs,$1,$2,$(folder)))))

$(call test_variant,glibc,$(CC))
$(call test_variant,glibc-nopie,$(CC) -fno-pie -no-pie)
$(call test_variant,glibc-static,$(CC) -static)
$(call test_variant,glibc-static-pie,$(CC) -static-pie)
$(call test_variant,musl,$(STOCK_MUSL_CC) -isystem $(UAPI))
$(call test_variant,musl-static,$(STOCK_MUSL_CC) -isystem $(UAPI) -static)

# tests/unit/PATH_test.c tests PATH.c on the host, under the sanitisers, and passes by exiting with 0.
# It includes the C files that it tests, by their path below src/ or from the repository's root.
UNIT_TESTS := $(patsubst %.c,$(B)/%,$(shell find tests -path 'tests/unit/*_test.c'))
TEST_PRODUCTS += $(UNIT_TESTS)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
# For the fuzzers, and for the drivers, which they share with unit tests.
COVERAGE := -fsanitize-coverage=trace-pc,trace-cmp
COVERAGE_LIBS := -Wl,--wrap=__sanitizer_cov_trace_pc

$(UNIT_TESTS): $(B)/%: %.c
	@mkdir -p $(@D)
	@echo "  CC      $*"
	@$(CC) $(TEST_CFLAGS) -I. $(SANITIZERS) -MMD -MP -MF $@.d $< $(filter %.o,$^) $(TEST_LIBS) -o $@

$(B)/tests/unit/loader/devices/image/queue_test: TEST_LIBS += -luring

# $(call wrapped_loader,name,sources and objects,functions): an rkt-io-run in which each call of one of
# the functions goes to __wrap_FUNCTION. It lies one folder up, from where it finds $(LIB) as usual.
define wrapped_loader
$(B)/tests/$1: $2 $(LOADER_OBJS) $(B)/src/loader/version.o
	@mkdir -p $$(@D)
	@echo "  CC      tests/$1"
	@$(CC) $$(TEST_CFLAGS) -fPIE -pie $(addprefix -Xlinker --wrap=,$3) $$(filter-out %.h,$$^) \
		$$(LOADER_LIBS) -o $$@

TEST_PRODUCTS += $(B)/tests/$1
endef

# Those of the unit tests come first, since the fuzzers use their objects.
include $(shell find tests -mindepth 2 -name build.mk | sort -r)
-include $(wildcard $(PROGRAMS)/*/*.d) $(UNIT_TESTS:=.d)
