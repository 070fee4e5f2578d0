# SPDX-License-Identifier: GPL-2.0
"""What flake.nix repeats from the rest of the tree must stay in step with it.

The tests have no nixpkgs, so nothing here builds the flake, or shows that its packages exist.
"""

import json
import re
import tarfile

import pytest
from fetch_source import TARBALLS
from rkt_io import __version__
from support.process import run
from support.runtime import REPOSITORY

FLAKE = REPOSITORY / "flake.nix"
# Debian's packages whose like is in Nix's standard environment, or that only fetching needs.
NOT_NAMED = {
    *("binutils", "gcc", "libc6-dev", "linux-libc-dev", "make", "patch", "python3-venv"),
    *("debian-archive-keyring", "dpkg-dev", "xz-utils"),
}
RENAMED = {
    "python3-yaml": "pyyaml",
    **{"libdw-dev": "elfutils", "libelf-dev": "elfutils", "libssl-dev": "openssl"},
    **{"libcryptsetup-dev": "cryptsetup", "pkgconf": "pkg-config"},
}
ONLY_FOR_EXPERIMENTS = {"sqlite"}


def nix(*arguments):
    return run("nix-instantiate", "--store", "dummy://", *arguments, cwd=REPOSITORY).check().stdout


def evaluate(pattern, scope=""):
    """The value of the expression in the flake that the pattern's group finds."""
    expression = re.search(pattern, FLAKE.read_text(), re.S)[1]
    return json.loads(nix("--eval", "--strict", "--json", "--expr", scope + expression))


def test_it_has_no_syntax_error_or_undefined_variable():
    assert "outputs" in nix("--parse", FLAKE)


def test_it_finds_the_version():
    assert evaluate(r"version = (.*?);") == __version__


def test_it_names_all_that_the_build_needs():
    section = (REPOSITORY / "tools/packages.txt").read_text().split("[build]")[1].split("[")[0]
    needed = {
        RENAMED.get(name) or name.removeprefix("python3-").removesuffix("-dev")
        for name in set(section.split()) - NOT_NAMED
    }
    code = re.sub("#.*", "", FLAKE.read_text())
    assert needed <= set(re.findall(r"[\w-]+", code.partition("devShells")[0]))


@pytest.mark.parametrize("name", sorted(TARBALLS.keys() - ONLY_FOR_EXPERIMENTS))
def test_sources_are_the_pinned_ones_and_unpack_as_the_makefile_expects(name, tmp_path):
    pinned = TARBALLS[name]
    call = rf'{name.upper()}_SRC = unpack "{name}" \(fromDebian "(\S+)"\s+"(\w+)"\) "(\S*)";'
    path, sha256, folder = re.search(call, FLAKE.read_text()).groups()
    assert (path, sha256) == (f"{pinned.package[0]}/{pinned.package}/{pinned.name}", pinned.sha256)

    scope = f'let archive = "source.tar"; folder = "{folder}"; in '
    script = evaluate(r"unpack = .*?(''.*?'');", scope)
    with tarfile.open(tmp_path / "source.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo(f"top-1.0/{pinned.subtree}lib/file.c"))
    run("sh", "-ec", f"out=tree\n{script}", cwd=tmp_path).check()
    assert (tmp_path / "tree/lib/file.c").exists()
