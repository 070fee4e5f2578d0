# SPDX-License-Identifier: GPL-2.0
# The enclave's DPDK once more, under AddressSanitizer. Its globals would keep dead code alive.

$(eval $(call dpdk_object,$(B)/tests/dpdk,-fsanitize=address --param asan-globals=0 -fpie \
	-mpreferred-stack-boundary=4 $(COVERAGE)))

DPDK_TESTS := $(addprefix $(B)/tests/unit/dpdk/,em_test i40e_test port_test)
$(DPDK_TESTS): $(B)/tests/dpdk/dpdk.o $(B)/tests/fuzz/coverage.o
$(DPDK_TESTS): TEST_LIBS += $(COVERAGE_LIBS)
