# SPDX-License-Identifier: GPL-2.0
# `make bench`, or `make bench BENCH="syscalls --rounds 3"`.

$(eval $(call program_variant,benchmarks/programs,glibc,$(CC)))
$(eval $(call program_variant,benchmarks/programs,musl,$(STOCK_MUSL_CC) -isystem $(UAPI)))

BENCH_PRODUCTS := $(foreach libc,glibc musl, \
	$(patsubst %.c,$(B)/%-$(libc),$(wildcard benchmarks/programs/*.c)))
# So that they cannot rot unseen.
TEST_PRODUCTS += $(BENCH_PRODUCTS)
-include $(BENCH_PRODUCTS:=.d)

.PHONY: bench
bench: $(PRODUCTS) $(BENCH_PRODUCTS) $(call debian_stamp,servers clients)
	@$(TOOLS_ENV) $(PYTHON) benchmarks/run.py $(BENCH)
