# SPDX-License-Identifier: GPL-2.0
# For the page allocator's own header, <mm/internal.h>.
ccflags-y += -I$(srctree)

obj-y += advise.o budget.o coherence.o commit.o copies.o elf.o fault.o fork.o init.o lent.o mmap.o
obj-y += mremap.o oom.o pin.o proc_maps.o proc_usage.o remote.o sgx1.o shared_file.o space.o swap.o
obj-y += turn.o unmap.o vma.o
