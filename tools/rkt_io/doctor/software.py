# SPDX-License-Identifier: GPL-2.0
"""The programs that rkt-io drives."""

from collections.abc import Iterator

from .finding import Finding, missing, ok
from .machine import Machine

# Debian's package, its programs, and what needs them.
TOOLS = (
    ("e2fsprogs", ("mke2fs", "debugfs", "e2fsck", "resize2fs"), "rkt-io image"),
    ("binutils", ("readelf",), "image create --program"),
    ("cryptsetup-bin", ("cryptsetup", "veritysetup"), "image create --encrypt and --verity"),
    ("mmdebstrap", ("mmdebstrap",), "image create --debian"),
    ("zstd", ("zstd",), "image create --oci, for layers in zstd"),
    ("gdb", ("gdb",), "rkt-io gdb"),
    ("linux-perf", ("perf",), "profiling with --perf-map"),
)


def check_tools(machine: Machine) -> Iterator[Finding]:
    for package, programs, purpose in TOOLS:
        if absent := [name for name in programs if not machine.program(name)]:
            text = f"{purpose} needs {', '.join(absent)}"
            yield missing(package, text, f"sudo apt install {package}")
        else:
            yield ok(package, f"for {purpose}")
