# SPDX-License-Identifier: GPL-2.0
# For the page allocator's own header, <mm/internal.h>.
ccflags-y += -I$(srctree)

obj-y += advise.o budget.o commit.o elf.o fault.o init.o mmap.o mremap.o remote.o space.o vma.o
