#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# findings.sh LOG: prints those of sparse's findings that are in our files, and fails if there are
# any. Run it where kbuild ran. Upstream files sit in the same folders, but their links lead out.
set -eu
ours=$(realpath "$(dirname "$0")/..")
grep -E '^[^:]+:[0-9]+:[0-9]+: (warning|error)' "$1" | sort -u | {
	status=0
	while IFS= read -r finding; do
		file=${finding%%:*}
		[ -e "$file" ] || file=source/$file
		case $(realpath "$file") in
		"$ours"/lkl/* | "$ours"/src/* | "$ours"/spdk/* | "$ours"/dpdk/*)
			echo "$finding"
			status=1
			;;
		esac
	done
	exit $status
}
