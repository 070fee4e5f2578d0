# SPDX-License-Identifier: GPL-2.0
"""The experiments of the rkt-io and RAKIS papers. reproduce.py runs them."""
