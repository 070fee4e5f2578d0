#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Usage: setup.sh SECTION...
# Installs what is missing from those sections of packages.txt. Runs before Python is there.
set -eu

list=$(dirname "$0")/packages.txt

fail() {
	echo "setup: $*" >&2
	exit 1
}

packages=
for section; do
	grep -qxF "[$section]" "$list" || fail "$list has no section [$section]"
	packages="$packages $(awk -v want="[$section]" \
		'/^\[/ { on = $1 == want; next } on && /^[a-z0-9]/ { printf "%s ", $1 }' "$list")"
done

if ! command -v dpkg-query >/dev/null; then
	echo "setup: this is not Debian, so install the likes of these yourself:$packages" >&2
	exit 0
fi

missing=
for package in $packages; do
	dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
		missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "  APT    $missing"
as_root=
if [ "$(id -u)" != 0 ]; then
	as_root=sudo
	# Without a terminal, sudo cannot ask for a password.
	{ command -v sudo >/dev/null && { sudo -n true 2>/dev/null || sudo -v; }; } ||
		fail "cannot install packages without root or sudo; run as root: apt-get install$missing"
fi

apt_get() {
	$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
		-o Acquire::Retries=3 -o Dpkg::Use-Pty=0 "$@" </dev/null >/dev/null
}

# A broken repository of somebody else's need not stop us.
apt_get update || echo "setup: apt-get update failed; trying the lists that are here" >&2
# shellcheck disable=SC2086 # a list of words
apt_get install --no-install-recommends --no-remove $missing ||
	fail "apt-get could not install$missing"
