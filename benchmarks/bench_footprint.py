# SPDX-License-Identifier: GPL-2.0
"""Measures what a run costs when its program does nothing: the time to start, and idling."""

import os
import re
import select
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from harness import Experiment, Figure, Reading, Values
from links import Link, behind_tap
from meter import ended_seconds, metered
from shell import TIMEOUT
from sides import Programs
from support.image import create_image
from support.process import Process, family
from support.runtime import SGX_MODE, Enclave

STARTS = 5
IDLE_SECONDS = 2
IDLE = (
    Figure("Idle, with a TAP: CPU of all processes", "% of a core", below=2),
    Figure("The same: resident memory", "MiB", below=150),
)


def resident_mib(pids: Sequence[int]) -> float:
    """Counts pages that the processes share once for each of them."""
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return sum(map(int, re.findall(r"VmRSS:\s*(\d+) kB", statuses))) / 1024


def lifetime(start: Callable[[], Process]) -> Reading:
    """In ms."""
    with metered(ended_seconds) as cost:
        begun = time.monotonic()
        # Process.wait() polls, which would add milliseconds.
        with start() as process, open(os.pidfd_open(process.pid)) as ended:
            select.select([ended], [], [], TIMEOUT)
            took = time.monotonic() - begun
            process.wait().check()
    return cost.reading(1000 * took, 1)


def start_up(
    title: str, limit: float, start: Callable[[], Process], is_headline: bool = False
) -> Experiment:
    def median() -> Values:
        runs = [lifetime(start) for _ in range(STARTS)]
        return [sorted(runs, key=lambda run: run.value)[STARTS // 2]]

    name = f"Start, `/bin/true` and exit, {title}"
    return Experiment([Figure(name, "ms", below=limit, per="run", is_headline=is_headline)], median)


def idle(files: Programs, link: Link) -> Values:
    with files.in_enclave(link.loader, link.options) as shell:
        with shell.meter() as cost:
            time.sleep(IDLE_SECONDS)
        return [100 * cost.busy_cores, resident_mib(family(shell.process.pid))]


def experiments(work: Path) -> Iterator[Experiment]:
    plain, files = create_image(work / "plain.img", ["true"]), Programs(work / "disk.img", ["true"])
    disk, free = files.disk, ("--sgx-costs", "off") if SGX_MODE == "emulated" else ()
    title = "on a plain image"
    yield start_up(
        f"{title}, with `--sgx-costs off`",
        25,
        lambda: Enclave(plain, "/bin/true", options=free),
        True,
    )
    yield start_up(title, 150, lambda: Enclave(plain, "/bin/true"))
    yield start_up("on the default disk", 250, lambda: disk.start("/bin/true"), True)
    with behind_tap() as link:
        yield start_up(
            *("on the default disk, with a TAP", 250),
            lambda: disk.start("/bin/true", options=link.options, namespace=link.loader),
        )
        yield Experiment(IDLE, lambda: idle(files, link))
