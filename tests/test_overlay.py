# SPDX-License-Identifier: GPL-2.0
"""The kernel's tree is made once, so that rebuilds stay incremental."""

from pathlib import Path

from rkt_io.host import run_tool
from support import built


def test_unchanged_files_keep_their_times():
    tree = built("linux/src")
    patched = [tree / name for name in (tree / ".patched").read_text().split()]
    before = [path.stat().st_mtime_ns for path in patched]
    script = Path(__file__).parents[1] / "lkl/overlay.sh"
    run_tool(script, (tree / "Kbuild").resolve().parent, tree)
    assert [path.stat().st_mtime_ns for path in patched] == before
