# SPDX-License-Identifier: GPL-2.0
"""Manual pages, shell completion and docs/reference.md, from what the commands say they take."""
