# SPDX-License-Identifier: GPL-2.0
# What ptrace() needs of the architecture.

obj-y += ptrace.o step.o
