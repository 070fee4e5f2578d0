#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Usage: enter.sh ROOT DATA COMMAND...
# As root, runs COMMAND natively as an enclave would see it: in the read-only folder ROOT, starting
# in DATA, which is /data. All that it starts ends with it.
set -eu
PATH=/usr/bin:/usr/sbin:/bin:/sbin

[ $$ = 1 ] || exec unshare --mount --pid --fork --kill-child "$0" "$@"

root=$(realpath "$1") data=$2
shift 2
mount -n --bind -o ro "$root" "$root"
mount -n --bind "$data" "$root/data"
mount -n -t proc proc "$root/proc"
mount -n --rbind /sys "$root/sys"
mount -n --rbind /dev "$root/dev"
for folder in root run tmp; do
	mount -n -t tmpfs tmpfs "$root/$folder"
done
exec env -i PATH=$PATH HOME=/tmp unshare --root="$root" --wd=/data "$@"
