# SPDX-License-Identifier: GPL-2.0
# The tools that these tests attach.

$(eval $(call debian_tree,inspection,bash gdb iproute2 lsof ncurses-base procps strace tcpdump))
TEST_PRODUCTS += $(call debian_stamp,inspection)

$(B)/tests/programs/inspected-glibc: TEST_CFLAGS += -O0
