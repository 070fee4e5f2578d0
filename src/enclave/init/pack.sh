#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# pack.sh FOLDER: writes the folder as an initramfs that depends only on its names and contents.
set -eu
cd "$1"
chmod -R u=rwx,go=rx .
find . -exec touch --date=@0 {} +
find . -mindepth 1 -printf '%P\0' | LC_ALL=C sort -z |
	cpio --quiet --null --create --format=newc --reproducible --owner=+0:+0
