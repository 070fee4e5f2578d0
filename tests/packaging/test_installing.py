# SPDX-License-Identifier: GPL-2.0
"""`make install` and `make deb`. installing_in_full.py has the slow forms, without short cuts."""

import re
import shutil

import pytest
from rkt_io import __version__
from rkt_io.host import run_tool
from support.installed import clone_checkout, make, run_main_job, without_checkout
from support.ordinary_user import open_folder
from support.runtime import BUILD, REPOSITORY

AWKWARD = "my prögrams, 'old'"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    make("deb", f"BUILD={BUILD}", f"DEB_FOLDER={folder}", "DEB_COMPRESSION=none")
    return folder / f"rkt-io_{__version__}_amd64.deb"


def test_package_runs_the_main_job(package, host):
    with open_folder() as folder:
        run_tool("dpkg-deb", "--extract", package, folder / AWKWARD)
        run_main_job(host, without_checkout(folder, folder / AWKWARD / "usr/bin"))


def test_package_has_manuals_and_licences_and_no_privilege(package):
    lines = [line.split() for line in run_tool("dpkg-deb", "--contents", package).splitlines()]
    assert {(line[0], line[1]) for line in lines} == {
        (mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")
    }
    paths = {line[5].removeprefix("./usr/") for line in lines}
    for name in ("rkt-io", "rkt-io-run"):
        assert f"share/man/man1/{name}.1.gz" in paths
        assert f"share/bash-completion/completions/{name}" in paths
        assert f"share/zsh/vendor-completions/_{name}" in paths
        assert f"share/fish/vendor_completions.d/{name}.fish" in paths
    for name in (
        "copyright",
        "licences/musl",
        "licences/libcryptsetup12",
        "guide/getting-started.md",
    ):
        assert f"share/doc/rkt-io/{name}" in paths
    assert {f"lib/systemd/system/rkt-io{end}.service" for end in ("-keys", "@")} <= paths
    # Nothing runs as root when it is installed.
    assert "postinst" not in run_tool("dpkg-deb", "--info", package)


def test_package_names_what_it_needs_and_contains(package):
    def named(field):
        return set(re.findall(r"(?:^|, )([\w.+-]+)", run_tool("dpkg-deb", "-f", package, field)))

    assert named("Depends") >= {"cryptsetup-bin", "e2fsprogs", "libslirp0", "liburing2", "python3"}
    assert named("Built-Using") >= {"cryptsetup", "glibc"}


def test_install_as_another_user_compiles_nothing(tmp_path):
    """sudo changes HOME, where the cache of sources is by default."""
    make("all", f"BUILD={BUILD}")
    other = ("env", "--unset=XDG_CACHE_HOME", "--unset=RKT_IO_CACHE", f"HOME={tmp_path}")
    plan = run_tool(*other, "make", "-C", REPOSITORY, "--just-print", "install", f"BUILD={BUILD}")
    assert re.findall(r"fetch_source|  [A-Z]{2,} ", plan) == ["  INSTALL "]


def test_clone_installs_and_is_then_not_needed(host, tmp_path):
    """What is compiled comes from our build. The clone's Makefile makes and installs the rest."""
    clone = clone_checkout(tmp_path, "clone")
    compiled = [*BUILD.glob("bin/rkt-io-*"), *BUILD.glob("lib/rkt-io/*.*")]
    borrowed = [clone / "build" / path.relative_to(BUILD) for path in compiled]
    for source, copy in zip(compiled, borrowed, strict=True):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    with open_folder() as folder:
        old = [f"--assume-old={path}" for path in borrowed]
        make("install", f"PREFIX={folder / AWKWARD}", *old, folder=clone)
        assert not (clone / "build/linux").exists()
        shutil.rmtree(clone)
        run_main_job(host, without_checkout(folder, folder / AWKWARD / "bin"))
