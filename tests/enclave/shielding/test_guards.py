# SPDX-License-Identifier: GPL-2.0
"""`make check-guards` takes long. This shows at once if a change has outdated its table."""

import runpy
from pathlib import Path


def test_each_guard_is_where_the_table_says():
    table = runpy.run_path(str(Path(__file__).parent / "hostile/without_guards.py"))
    cases = [case.values for case in table["CASES"]]
    assert [(path, check) for path, check, *_ in cases if path.read_text().count(check) != 1] == []
