#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# overlay.sh LINUX_SRC TREE: makes TREE a view of Linux with our files and patches on top.
#
# TREE consists of symbolic links, but for the patched files. Those are replaced only when their
# contents change, so that rebuilds stay small.
set -eu
source=$1 tree=$2
here=$(cd "$(dirname "$0")" && pwd)

if [ "$(realpath -q "$tree/Kbuild")" != "$(realpath "$source/Kbuild")" ]; then
	rm -rf "$tree" "$tree.new"
	mkdir -p "$tree.new"
	cp -rs "$source/." "$tree.new"
	chmod -R u+w "$tree.new"
	mv "$tree.new" "$tree"
fi

rm -rf "$tree/arch/lkl" "$tree/drivers/lkl"
cp -rs "$here/arch/lkl" "$tree/arch/lkl"
[ ! -d "$here/drivers" ] || cp -rs "$here/drivers" "$tree/drivers/lkl"
ln -s "$here/../src/abi" "$here/../src/enclave" "$tree/arch/lkl/include"
grep -v '^#' "$here/borrowed" | while read -r file; do
	ln -s "$source/arch/x86/$file" "$tree/arch/lkl/$file"
done

# A file that was patched before stays on the list, so that it returns to the original.
scratch=$tree/.patching
rm -rf "$scratch"
touch "$tree/.patched"
sed -n 's|^+++ b/\([^[:space:]]*\).*|\1|p' "$here"/patches/*.patch | sort -u - "$tree/.patched" -o "$tree/.patched"
while read -r file; do
	install -D -m 644 "$source/$file" "$scratch/$file"
done <"$tree/.patched"
for patch in "$here"/patches/*.patch; do
	patch --quiet --forward --no-backup-if-mismatch -p1 -d "$scratch" <"$patch" ||
		{ echo "$patch does not apply to $source" >&2 && exit 1; }
done
while read -r file; do
	cmp -s "$scratch/$file" "$tree/$file" || mv "$scratch/$file" "$tree/$file"
done <"$tree/.patched"
