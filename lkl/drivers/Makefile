# SPDX-License-Identifier: GPL-2.0
# The enclave's drivers.

obj-y += console.o console_input.o console_output.o console_pipe.o console_tty.o
obj-y += control.o
