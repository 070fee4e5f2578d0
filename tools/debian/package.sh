#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Usage: package.sh ROOT VERSION OUT.deb
# Turns ROOT, into which `make install` has put usr/, into a Debian package.
set -eu
umask 022

root=$1 version=$2 out=$3
here=$(cd "$(dirname "$0")" && pwd)
doc=$root/usr/share/doc/rkt-io
maintainer="${DEBFULLNAME:-The authors of rkt-io} <${DEBEMAIL:-maintainers@rkt-io.invalid}>"

# Lists the packages whose libraries were copied into the enclave's archives. Debian wants them
# named in Built-Using, and their licences shipped.
embedded_packages() {
	for archive in "$root"/usr/lib/rkt-io/*.cpio.zst; do
		zstd --decompress <"$archive" | cpio --quiet --list
	done | sed -n 's|.*/\([^/]*\.so\.[^/]*\)$|*/x86_64-linux-gnu/\1|p' | sort -u >"$root.libraries"
	xargs dpkg-query --search <"$root.libraries" >"$root.owners"
	sed -n 's/^\([^ ]*\): .*/\1/p' "$root.owners" | sort -u
}

# Lists the packages whose libraries our programs load. dpkg-shlibdeps runs only in a source
# package, so it gets a made-up one.
needed_libraries() {
	mkdir -p "$root.source/debian"
	echo "Source: rkt-io" >"$root.source/debian/control"
	(cd "$root.source" && dpkg-shlibdeps -O --warnings=0 "$root"/usr/bin/rkt-io-*) >"$root.depends"
	sed -n 's/^shlibs:Depends=//p' "$root.depends"
}

trap 'rm -rf "$root.libraries" "$root.owners" "$root.source" "$root.depends"' EXIT
mkdir "$root/DEBIAN"
libraries=$(needed_libraries)
embedded=$(embedded_packages)
strip --remove-section=.comment "$root"/usr/bin/rkt-io-*

install -m 644 "$here/copyright" "$doc"
for package in $embedded; do
	install -m 644 "/usr/share/doc/${package%:*}/copyright" "$doc/licences/${package%:*}"
done
printf 'rkt-io (%s) unstable; urgency=medium\n\n  * Built by make deb.\n\n -- %s  %s\n' "$version" \
	"$maintainer" "$(date --rfc-email --date="@${SOURCE_DATE_EPOCH:-$(date +%s)}")" >"$doc/changelog"
gzip -9n "$doc/changelog" "$root"/usr/share/man/man?/*
# Debian's zsh keeps site-functions for /usr/local.
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
install -D -m 644 "$here/lintian-overrides" "$root/usr/share/lintian/overrides/rkt-io"

# shellcheck disable=SC2086 # a list of words
built_using=$(dpkg-query --show --showformat='${source:Package} (= ${source:Version})\n' $embedded |
	sort -u | paste -sd, | sed 's/,/, /g')
size=$(du --summarize --apparent-size --block-size=1024 "$root/usr" | cut -f1)
VERSION=$version MAINTAINER=$maintainer SIZE=$size LIBRARIES=$libraries BUILT_USING=$built_using \
	awk -F@ -v OFS= 'NF == 3 { $2 = ENVIRON[$2] } 1' "$here/control.in" >"$root/DEBIAN/control"
(cd "$root" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)

# If the build folder has the setgid bit, every folder here has inherited it.
find "$root" -type d -exec chmod 00755 {} +
dpkg-deb --root-owner-group -Z"${DEB_COMPRESSION:-xz}" --build "$root" "$out" >/dev/null
