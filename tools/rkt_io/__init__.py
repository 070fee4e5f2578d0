# SPDX-License-Identifier: GPL-2.0
"""Host-side tools for rkt-io: disk images, network namespaces and runs. None needs to be root."""
