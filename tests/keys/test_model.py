# SPDX-License-Identifier: GPL-2.0
"""Spin on protocol.pml: as it is, and with one rule broken."""

import re
from pathlib import Path

import pytest
from support.key_service import CAMPAIGN
from support.process import run

MODEL = Path(__file__).with_name("protocol.pml")
SIZE = ("RUNS=4", "WRITES=3") if CAMPAIGN else ("RUNS=3", "WRITES=3")


def search(folder, *definitions):
    """Returns whether an assertion can fail. Without one that does, the search was complete."""
    run("spin", "-a", *(f"-D{each}" for each in definitions), MODEL, cwd=folder).check()
    speed = "-O2" if CAMPAIGN else "-O0"
    run("gcc", speed, "-w", "-DSAFETY", "-DNOFAIR", "pan.c", "-o", "pan", cwd=folder).check()
    report = run(folder / "pan", "-E", "-m100000", "-w24", cwd=folder, timeout=1800).check().stdout
    if "assertion violated" in report:
        return True
    assert "errors: 0" in report and not re.search("too small|not completed", report), report
    states = int(float(re.search(r"(\S+) states, stored", report)[1]))
    print(f"{' '.join(definitions)}: {states} states")
    assert states > 1000
    return False


@pytest.mark.parametrize("setting", ["LAG=0", "LAG=1", "HONEST"])
def test_protocol_holds(setting, tmp_path):
    assert not search(tmp_path, setting, *SIZE)


@pytest.mark.parametrize(
    "definitions",
    [
        "FAULT_BARE_COUNTER",
        "FAULT_BASE_FOR_EVER",
        "FAULT_NO_FENCE",
        "FAULT_ANSWER_BEFORE_COMMIT",
        "FAULT_BASE_NEVER HONEST",
        "FAULT_ANCHOR_BEFORE_FLUSH HONEST",
        "FAULT_LATE_CLAIM HONEST",
    ],
)
def test_each_rule_is_needed(definitions, tmp_path):
    assert search(tmp_path, *definitions.split())
