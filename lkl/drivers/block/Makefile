# SPDX-License-Identifier: GPL-2.0
# Disks: the layer of block.h, and the drivers below it.

obj-y += disk.o edge.o one_copy_xts.o request.o
obj-y += fresh/
obj-y += uring.o
ifeq ($(RKT_IO_DRIVERS),all)
obj-y += nvme.o nvme_admin.o nvme_probe.o
endif
