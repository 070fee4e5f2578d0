# SPDX-License-Identifier: GPL-2.0
# The enclave's drivers.

obj-y += anchor/ attestation/ console/ door/
obj-y += control.o tuning.o
obj-y += net/ block/
ifeq ($(RKT_IO_DRIVERS),all)
obj-$(CONFIG_LKL_IO_CALLS) += io_calls/
endif
obj-y += rings.o
obj-$(CONFIG_LKL_DEBUG) += debug/
subdir-ccflags-y += -g

# For spdk/disk.h and dpdk/port.h. In the kernel's tree, this file is a link into the repository.
subdir-ccflags-y += -I$(dir $(realpath $(src)/Makefile))../..
