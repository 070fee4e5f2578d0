#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# packages.sh FOLDER: prints "NAME VERSION" for the package of each library that was copied there.
# Where dpkg does not know one, or has another of that name, its name and hash stand in.
set -eu
cd "$1"
owners=$(for library in *.so*; do echo "*/x86_64-linux-gnu/$library"; done |
	xargs dpkg-query --search 2>/dev/null) || true
for library in *.so*; do
	owner=$(echo "$owners" | grep -v '^diversion' | grep -F "/$library" | head -n 1)
	package=${owner%%[,:]*}
	if [ -n "$package" ] && cmp -s "$library" "${owner##*: }"; then
		dpkg-query --show --showformat '${Package} ${Version}\n' "$package:amd64"
	else
		echo "$library sha256:$(sha256sum "$library" | cut -d' ' -f1)"
	fi
done | LC_ALL=C sort -u
