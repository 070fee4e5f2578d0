# SPDX-License-Identifier: GPL-2.0
# The programs that run in the guest, outside any enclave.

$(eval $(call program_variant,tests/guest,glibc,$(CC)))
TEST_PRODUCTS += $(B)/tests/guest/borrower-glibc
-include $(wildcard $(B)/tests/guest/*.d)
