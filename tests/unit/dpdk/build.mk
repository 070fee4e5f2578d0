# SPDX-License-Identifier: GPL-2.0
# The enclave's DPDK once more, under AddressSanitizer. Its globals would keep dead code alive.

$(eval $(call dpdk_object,$(B)/tests/dpdk,-fsanitize=address --param asan-globals=0 -fpie \
	-mpreferred-stack-boundary=4))

$(B)/tests/unit/dpdk/port_test: $(B)/tests/dpdk/dpdk.o
