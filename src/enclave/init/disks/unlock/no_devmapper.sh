#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Usage: no_devmapper.sh HELPER FOLDER
# The helper makes its own tables, but libcryptsetup cannot be loaded without libdevmapper. That and
# the four libraries below it would be a quarter of what each start measures and unpacks. So this
# puts one of its name into FOLDER, in which every function fails.
set -eu

cryptsetup=$(ldd "$1" | awk '$1 ~ /^libcryptsetup\./ { print $3 }')
name=$(ldd "$1" | awk '$1 ~ /^libdevmapper\./ { print $1 }')
# Lines of SYMBOL VERSION.
symbols=$(nm --dynamic --undefined-only "$cryptsetup" | sed -n 's/.* \(dm_.*\)@/\1 /p')

mkdir -p "$2"
echo "$symbols" | awk '{ of[$2] = of[$2] $1 "; " } END { for (v in of) print v " { " of[v] "};" }' |
	LC_ALL=C sort > "$2/versions"
echo "$symbols" | awk '{ print "long " $1 "(void) { return 0; }" }' |
	${CC:-cc} -O2 -s -shared -fPIC -nostdlib -x c - -o "$2/$name" \
		"-Wl,--build-id=none,-soname,$name,--version-script,$2/versions"
