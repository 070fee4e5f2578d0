# SPDX-License-Identifier: GPL-2.0
# The enclave's DPDK once more, under AddressSanitizer. Its globals would keep dead code alive.

$(eval $(call dpdk_object,$(B)/tests/dpdk,-fsanitize=address --param asan-globals=0 -fpie \
	-mpreferred-stack-boundary=4))

$(addprefix $(B)/tests/unit/dpdk/,em_test i40e_test port_test): $(B)/tests/dpdk/dpdk.o
