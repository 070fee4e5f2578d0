# SPDX-License-Identifier: GPL-2.0
"""Finding and running the host's programs."""

import os
import shutil
import subprocess
from collections.abc import Container, Mapping
from pathlib import Path

Argument = str | Path

MIB = 1 << 20

# mke2fs and cryptsetup are off an ordinary user's PATH.
SBIN = ("/usr/sbin", "/sbin")


class Error(Exception):
    """A failure whose text is fit for the user."""


def printable(text: str) -> str:
    """As one line that a terminal only shows, whatever a name in it holds."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text).replace(
        "\\udc", "\\x"
    )


def find_program(name: Argument) -> Path:
    found = shutil.which(name, path=os.pathsep.join((*os.get_exec_path(), *SBIN)))
    if not found:
        raise Error(f"{name} is not installed, or is not executable")
    return Path(found).absolute()


def run_tool(
    name: Argument,
    *arguments: Argument,
    timeout: float | None = None,
    variables: Mapping[str, str] | None = None,
    statuses: Container[int] = (0,),
) -> str:
    """Run a program that must succeed, and return its standard output."""
    result = subprocess.run(
        [find_program(name), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        env={**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": "", **(variables or {})},
        check=False,
    )
    if result.returncode not in statuses:
        output = (result.stdout + result.stderr).strip()
        raise Error(f"{name} failed with status {result.returncode}: {output}")
    return result.stdout
