# SPDX-License-Identifier: GPL-2.0
# The fresh disk. fresh.h has its parts.

obj-y += batch.o chores.o commit.o journal.o open.o request.o stage.o superblock.o tidy.o tree.o
obj-y += cipher.o device.o target.o
