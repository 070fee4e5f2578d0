# SPDX-License-Identifier: GPL-2.0
"""Measures fio on a fresh disk against fio on an XTS image, both in the enclave and under ext4.

The host's cache is off. On both sides every block of the file, and on the fresh disk both of its
places, has been written before, so the host fills no hole. Writes count once they are synced.

The new disk's file was written in order, and the rows that write at random come last.
The aged disk has had random writes of twice its size, with a sync after each 256, and no rest.
Large requests make it tidy itself, so they are measured at once, and again some seconds later.
"""

import functools
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import Experiment, Figure
from papers import reports
from rkt_io.host import MIB, Argument, Error, run_tool
from sides import named
from support.fresh_format import FreshDisk
from support.image import create_image
from support.luks import generate_key
from support.runtime import BUILD, Enclave, run_enclave

FILE_SIZE = 1024 * MIB
SECONDS = 1.5
AGED_SHARE = 0.75
TIMEOUT = 600
FIO = (
    *("fio", "--name=job", "--thread", "--output-format=json", "--direct=1", "--norandommap"),
    *("--randrepeat=0", "--clocksource=clock_gettime", "--disk_util=0", "--filename=/root/file"),
)
QUEUED = ("--ioengine=libaio", "--iodepth=16", "--end_fsync=1")
IN_ORDER = (*QUEUED, "--rw=write", "--bs=1M")
AGING = (*QUEUED, "--rw=randwrite", "--bs=4k", "--fsync=256", f"--io_size={2 * FILE_SIZE}")
SETTLING = "--ramp_time=15"
# The most that recovery may have to do: a full journal over many leaves, and a large last commit.
BEFORE_A_KILL = """
    fio="fio --name=job --thread --direct=1 --filename=/dev/disk --output=/dev/null"
    $fio --rw=randwrite --bs=4k --offset=50G --size=3G --number_ios=165000 --fsync=90 --end_fsync=1
    $fio --rw=write --bs=1M --size=63M --end_fsync=1
    echo ready; read _
"""


@dataclass(frozen=True)
class Load:
    title: str
    options: tuple[str, ...]
    min_ratio: float

    @property
    def is_large(self) -> bool:
        return "--bs=128k" in self.options


def loads() -> list[Load]:
    large = 0.8 if "avx512" in Path("/proc/cpuinfo").read_text() else 0.6
    return [
        Load("4 KiB random reads", (*QUEUED, "--rw=randread", "--bs=4k"), 0.8),
        Load("128 KiB reads", (*QUEUED, "--rw=read", "--bs=128k"), large),
        Load("128 KiB writes", (*QUEUED, "--rw=write", "--bs=128k"), large),
        Load("4 KiB random writes", (*QUEUED, "--rw=randwrite", "--bs=4k"), 0.8),
        Load("a 4 KiB write and fdatasync", ("--rw=randwrite", "--bs=4k", "--fdatasync=1"), 0.75),
    ]


class Disk:
    def __init__(self, root: Path, key_file: Path, kind: str, size: str, at: str = "/root") -> None:
        self.root, self.path = root, root.with_name(f"{kind}-{size}.img")
        create = (BUILD / "bin/rkt-io", "image", "create", self.path, f"--size={size}", "--force")
        run_tool(*create, f"--encrypt={kind}", "--key-file", key_file, timeout=TIMEOUT)
        self.options: list[Argument] = ["--read-only", "--cpus=1", "--host-cache=off"]
        self.options += ["--disk", f"{self.path},at={at},key-file={key_file}"]

    def fio(self, *job: str) -> float:
        command = (*FIO, f"--size={FILE_SIZE}", *job)
        result = run_enclave(self.root, *command, options=self.options, timeout=TIMEOUT)
        return reports.fio(result.check().stdout).rate


def throughput(root: Path, key_file: Path) -> Iterator[Experiment]:
    @functools.cache
    def disk(kind: str) -> Disk:
        made = Disk(root, key_file, kind, "1200M")
        for _ in range(2):
            made.fio(*IN_ORDER)
        return made

    @functools.cache
    def aged(kind: str) -> Disk:
        disk(kind).fio(*AGING)
        return disk(kind)

    def compare(load: Load, is_aged: bool) -> Experiment:
        title = f"{'aged' if is_aged else 'new'} fresh disk against XTS: {load.title}"
        least = load.min_ratio * (AGED_SHARE if is_aged else 1)
        figures = [Figure(title, "MiB/s", min_ratio=least)]
        if tidies := is_aged and load.is_large:
            figures.append(Figure("  the same, after 15 s more of it", "MiB/s", min_ratio=least))
        job = (*load.options, "--time_based", f"--runtime={int(SECONDS * 1000)}ms")

        def side(kind: str) -> dict[str, float]:
            chosen = aged(kind) if is_aged else disk(kind)
            rates = [chosen.fio(*job)]
            if tidies and kind == "fresh":
                rates.append(chosen.fio(*job, SETTLING))
                chosen.fio(*AGING)
            elif tidies:
                rates.append(chosen.fio(*job))
            return named(figures, rates)

        return Experiment(figures, lambda: side("fresh"), lambda: side("xts"), warms_itself=True)

    for is_aged in (False, True):
        yield from (compare(load, is_aged) for load in loads())


def opening(root: Path, key_file: Path) -> Experiment:
    """Without a file system, whose own replay is the same on both sides."""
    figure = Figure("opening a fresh disk of 100 GiB after a kill, beyond XTS", "ms", below=1000)
    disk = functools.cache(lambda kind: Disk(root, key_file, kind, "100G", "/dev/disk,raw"))

    def seconds(kind: str) -> float:
        with Enclave(root, "sh", "-ec", BEFORE_A_KILL, options=disk(kind).options) as run:
            run.wait_for("ready", TIMEOUT)
            run.send_signal(signal.SIGKILL)
            run.wait()
        if kind == "fresh" and FreshDisk(disk(kind).path, key_file).record_count < 1500:
            raise Error("the journal of the fresh disk is far from full")
        start = time.monotonic()
        with Enclave(root, "echo", "open", options=disk(kind).options) as run:
            run.wait_for("open", TIMEOUT)
            end = time.monotonic()
            run.wait(TIMEOUT).check()
        return end - start

    return Experiment(
        [figure], lambda: {figure.name: 1000 * max(seconds("fresh") - seconds("xts"), 0)}
    )


def experiments(work: Path) -> Iterator[Experiment]:
    root, key_file = create_image(work / "root.img", ["busybox", "fio"]), generate_key(work / "key")
    yield from throughput(root, key_file)
    yield opening(root, key_file)
