# SPDX-License-Identifier: GPL-2.0
"""The programs and Python libraries that commands need, and what to say when one is missing.

A library is imported only by the code that uses it. So every command starts quickly, and works
without the libraries of the others. pyproject.toml declares the same libraries to pip.
"""

from typing import NamedTuple


class Package(NamedTuple):
    """One of Debian's packages, and the part of rkt-io that needs it."""

    name: str
    purpose: str
    programs: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()


PACKAGES = (
    Package("e2fsprogs", "rkt-io image", ("mke2fs", "debugfs", "dumpe2fs", "e2fsck", "resize2fs")),
    Package("python3-pyelftools", "image create --program", modules=("elftools",)),
    Package("cryptsetup-bin", "image create --encrypt and --verity", ("cryptsetup", "veritysetup")),
    Package("python3-cryptography", "encrypting and provisioning", modules=("cryptography",)),
    Package("python3-venv", "rkt-io install-verifier", modules=("ensurepip",)),
    Package("python3-psycopg", "rkt-io keys --database", modules=("psycopg",)),
    Package("python3-yaml", "rkt-io container manifests", modules=("yaml",)),
    Package("mmdebstrap", "image create --debian", ("mmdebstrap",)),
    Package("skopeo", "image create --oci docker://", ("skopeo",)),
    Package("zstd", "image create --oci, for layers in zstd", ("zstd",)),
    Package("diod", "rkt-io-run -v", ("diod",)),
    Package("gdb", "rkt-io gdb", ("gdb",)),
    Package("linux-perf", "profiling with --perf-map", ("perf",)),
)


def advice_for(name: str) -> str:
    """The end of a message about a missing program or module: the command that installs it."""
    for package in PACKAGES:
        if name in package.programs + package.modules:
            return f"; run `sudo apt install {package.name}`"
    return ""
