#!/usr/bin/python3 -Xutf8
# SPDX-License-Identifier: GPL-2.0
"""The rkt-io command. Its package is in ../lib/rkt-io/python from the folder of this program."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Run by root, it would leave files behind that no uninstaller knows of.
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib/rkt-io/python"))
    from rkt_io.cli import main

    sys.exit(main())
