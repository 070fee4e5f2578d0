#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# pack.sh FOLDER: writes the folder as an initramfs that depends only on its names and contents.
# It is compressed, since to measure a page takes three times as long as to decompress it. The kernel
# must add pages for the window, so that is small.
set -eu
cd "$1"
chmod -R u=rwx,go=rx .
find . -exec touch --date=@0 {} +
find . -mindepth 1 -printf '%P\0' | LC_ALL=C sort -z |
	cpio --quiet --null --create --format=newc --reproducible --owner=+0:+0 |
	zstd --quiet -12 --zstd=wlog=17 --no-check
