# SPDX-License-Identifier: GPL-2.0
"""Where the other parts of this copy of rkt-io are, be it installed or in a build folder."""

import os
from pathlib import Path


def _prefix() -> Path:
    above = Path(__file__).resolve().parents
    if above[1].name == "python":
        return above[4]
    # The tests and benchmarks import the package from the source tree.
    return Path(os.environ.get("RKT_IO_BUILD") or above[2] / "build").absolute()


PREFIX = _prefix()
BIN = PREFIX / "bin"
LIB = PREFIX / "lib/rkt-io"


def version() -> str:
    return (LIB / "python/VERSION").read_text().strip()
