# SPDX-License-Identifier: GPL-2.0
"""Measures what a run costs when its program does nothing: the time to start, and idling."""

import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import Experiment, Figure
from rkt_io.host import Argument
from support.image import create_image
from support.luks import generate_key, make_fresh_image
from support.netns import Namespace
from support.process import family, run
from support.runtime import Enclave, run_enclave

IDLE_SECONDS = 2
IDLE_CPU = Figure("idle CPU, all processes", "% of a core", below=2)
IDLE_MEMORY = Figure("idle resident memory, all processes", "MiB", below=150)


def cpu_seconds(pids: Sequence[int]) -> float:
    # Each process's CPU clock, as clock_getcpuclockid() names it. /proc counts only whole ticks.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def resident_mib(pids: Sequence[int]) -> float:
    """Counts pages that the processes share once for each of them."""
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return sum(map(int, re.findall(r"VmRSS:\s*(\d+) kB", statuses))) / 1024


def start_up(
    title: str, image: Path, options: list[Argument], net: Namespace | None, limit: float
) -> Experiment:
    """The time of a whole run. A start of Python beside it shows how fast the machine is."""
    figure = Figure(f"start, /bin/true and exit, {title}", "ms", below=limit)
    in_starts = Figure("  in starts of Debian's Python", "", below=20)

    def enclave() -> dict[str, float]:
        start = time.monotonic()
        run_enclave(image, "/bin/true", options=options, namespace=net).check()
        middle = time.monotonic()
        run("/usr/bin/python3", "-I", "-c", "").check()
        ours, pythons = middle - start, time.monotonic() - middle
        return {figure.name: 1000 * ours, in_starts.name: ours / pythons}

    return Experiment([figure, in_starts], enclave)


def experiments(work: Path) -> Iterator[Experiment]:
    plain = create_image(work / "plain.img", ["true", "dash"])
    key_file = generate_key(work / "key")
    encrypted = make_fresh_image(plain, work / "disk.img", key_file)
    options: list[Argument] = ["--key-file", key_file, "--net", "tap:tap0", "--ip", "192.0.2.2/24"]

    def idle() -> dict[str, float]:
        program = ("dash", "-c", "echo ready; read line")
        with Enclave(encrypted, *program, options=options, namespace=namespace) as enclave:
            enclave.wait_for("ready")
            pids = family(enclave.pid)
            start, used = time.monotonic(), cpu_seconds(pids)
            time.sleep(IDLE_SECONDS)
            share = (cpu_seconds(pids) - used) / (time.monotonic() - start)
            resident = resident_mib(pids)
            enclave.wait(stdin=b"\n").check()
        return {IDLE_CPU.name: 100 * share, IDLE_MEMORY.name: resident}

    with Namespace() as namespace:
        namespace.add_tap("tap0", "192.0.2.1/24")
        yield start_up("fresh disk and TAP", encrypted, options, namespace, 250)
        yield Experiment([IDLE_CPU, IDLE_MEMORY], idle)
