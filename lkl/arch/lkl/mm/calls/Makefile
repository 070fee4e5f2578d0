# SPDX-License-Identifier: GPL-2.0
# What programs and the rest of the kernel ask for: system calls, faults and /proc.

obj-y += advise.o brk.o code.o elf.o elf_stack.o fault.o fixed.o mincore.o mlock.o mmap.o
obj-y += mprotect.o mremap.o oom.o pin.o populate.o proc_maps.o proc_usage.o ranges.o remote.o
obj-y += forced.o numa.o sgx1.o sysctl.o unmap.o
obj-$(CONFIG_COREDUMP) += elf_core.o
