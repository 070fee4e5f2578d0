# SPDX-License-Identifier: GPL-2.0
# What the processor offers: its features, its layout, its vector registers and its random numbers.

obj-y += caches.o cpuid.o cpuid_features.o cpuinfo.o fpu.o node.o random.o
