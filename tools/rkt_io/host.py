# SPDX-License-Identifier: GPL-2.0
"""Finding and running the host's programs."""

import os
import shutil
import subprocess
from pathlib import Path

Argument = str | Path

# mke2fs and cryptsetup are off an ordinary user's PATH.
SBIN = ("/usr/sbin", "/sbin")


class Error(Exception):
    """A failure whose text is fit for the user."""


def find_program(name: Argument) -> Path:
    found = shutil.which(name, path=os.pathsep.join((*os.get_exec_path(), *SBIN)))
    if not found:
        raise Error(f"{name} is not installed, or is not executable")
    return Path(found).absolute()


def run_tool(name: Argument, *arguments: Argument, timeout: float | None = None) -> str:
    """Run a program that must succeed, and return its standard output."""
    result = subprocess.run(
        [find_program(name), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
    )
    if result.returncode:
        output = (result.stdout + result.stderr).strip()
        raise Error(f"{name} failed with status {result.returncode}: {output}")
    return result.stdout
