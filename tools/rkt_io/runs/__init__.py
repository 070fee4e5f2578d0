# SPDX-License-Identifier: GPL-2.0
"""Reaching a run that has a name: its loader, and through that the agent in its enclave."""
