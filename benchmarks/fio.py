# SPDX-License-Identifier: GPL-2.0
"""Jobs for fio, in an enclave or natively, with what their I/O alone costs."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from fairness import FIO_WITH_HUGE_PAGES
from harness import Figure, Values
from meter import PRINT_EXITS, cpu_seconds, metered
from papers import reports
from rkt_io.host import MIB, Argument
from shell import TIMEOUT
from support.process import Process

FILE_SIZE = 256 * MIB
QUEUED = 16
TIMED = ("--time_based", "--runtime=1000ms")
# fio runs this just before its I/O and just after, and appends a redirection to it.
PAUSE = f"echo $({PRINT_EXITS}) paused; read line #"


@dataclass(frozen=True)
class Job:
    """`depth` is the number of requests in flight. Writes count once they are synced."""

    pattern: str
    block_kib: int
    depth: int = QUEUED
    host_cache: bool = False
    # The call that follows each write: fsync or fdatasync.
    sync: str = ""

    def title(self) -> str:
        kind = self.pattern.replace("rand", "random ")
        if self.sync:
            return f"A {self.block_kib} KiB {kind} and `{self.sync}`"
        cache = ", host cache on" if self.host_cache else ""
        return f"{self.block_kib} KiB {kind}s, depth {self.depth}{cache}"

    def figure(
        self, prefix: str = "", min_ratio: float | None = None, is_headline: bool = False
    ) -> Figure:
        return Figure(
            *(prefix + self.title(), "MiB/s"),
            min_ratio=min_ratio,
            per="I/O",
            exits_below=0.01 if self.depth > 1 else None,
            is_headline=is_headline,
        )

    def loader_options(self) -> list[Argument]:
        return ["--host-cache", "on" if self.host_cache else "off"]

    def options(self, file: Argument, *, direct: bool) -> list[str]:
        return [
            *("--name=job", "--thread", "--output-format=json", "--invalidate=0"),
            # fio takes a colon for the start of another file's name.
            "--filename=" + str(file).replace(":", r"\:"),
            *(f"--size={FILE_SIZE}", f"--rw={self.pattern}", f"--bs={self.block_kib}k"),
            *(f"--ioengine={'psync' if self.depth == 1 else 'libaio'}", f"--iodepth={self.depth}"),
            *(f"--direct={int(direct)}", "--end_fsync=1", "--norandommap", "--randrepeat=0"),
            *("--clocksource=clock_gettime", "--disk_util=0"),
            *([f"--{self.sync}=1"] if self.sync else []),
        ]

    def command(self, file: Argument) -> list[str]:
        """An enclave's is always direct, so that each I/O passes through its driver."""
        return ["fio", *self.options(file, direct=True)]

    def natively(self, file: Path) -> Values:
        options = self.options(file, direct=not self.host_cache)
        return measure(lambda *words: Process(words), [*FIO_WITH_HUGE_PAGES, *options, *TIMED])


def measure(
    start: Callable[..., AbstractContextManager[Process]], command: Sequence[str], *helpers: int
) -> Values:
    """`start` runs the words of a command, in a place that has the meter's programs."""

    def pause() -> int | None:
        process.wait_for("paused\n", TIMEOUT)
        count = process.take_output().rpartition("paused\n")[0].rpartition("\n")[2]
        return int(count) if count else None

    with start(*command, f"--exec_prerun={PAUSE}", f"--exec_postrun={PAUSE}") as process:
        before = pause()
        with metered(lambda: cpu_seconds(process.pid, *helpers)) as cost:
            process.write("\n")
            after = pause()
        load = reports.fio(process.wait(TIMEOUT, b"\n").check().stdout)
    if before is not None and after is not None:
        cost.exits = after - before
    return [cost.of(load)]
