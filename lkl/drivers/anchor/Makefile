# SPDX-License-Identifier: GPL-2.0
# Anchoring fresh disks at the key service.

obj-y += anchor.o datagram.o renewal.o
