# SPDX-License-Identifier: GPL-2.0
# The program's standard streams.

obj-y += console.o events.o history.o input.o output.o pipe.o tty.o
