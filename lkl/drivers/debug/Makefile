# SPDX-License-Identifier: GPL-2.0
# What a debug enclave shows of its inside.

obj-y += code.o crash.o files.o host.o session.o
obj-$(CONFIG_NET_9P) += folders.o
obj-y += strace.o strace_arguments.o strace_names.o strace_output.o
