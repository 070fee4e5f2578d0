# SPDX-License-Identifier: GPL-2.0
"""The ways to protect an image from its host: fresh disks, XTS, integrity tags and hash trees."""
