# SPDX-License-Identifier: GPL-2.0
obj-y += checksum.o copy.o
