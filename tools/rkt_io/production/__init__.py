# SPDX-License-Identifier: GPL-2.0
"""Production enclaves: signing them, checking their quotes, and handing them their secrets."""
