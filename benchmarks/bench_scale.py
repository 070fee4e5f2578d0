# SPDX-License-Identifier: GPL-2.0
"""Measures whether cost grows faster than the work: a large size against a tenth of it.

Each figure is the cost of one unit, such as a thread or a file. A second row has the large size
against native Linux.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import Experiment, Reading, Values
from links import Link, behind_tap
from meter import ended_seconds, metered
from rkt_io.host import MIB, Argument, Error, available_memory
from self_timed import Program, timing
from sides import Entered, Programs
from support.process import run
from support.runtime import BUILD, run_enclave
from workloads import REDIS

RKT_IO = BUILD / "bin/rkt-io"
# Below 1, because ten times the data no longer fits the processor's caches, natively too.
LEAST_RATIO = 0.7
ENCLAVE_GIB, TOUCHED_MIB = 16, 14_000

# Does the work at a size, and returns the cost of one unit.
Work = Callable[[int], Reading]


def grow(
    title: str, unit: str, per: str, size: int, ours: Work, native: Work | None = None
) -> Experiment:
    name = title.format(size)
    figures = [timing(f"{name}, against a tenth", unit, per, LEAST_RATIO)]
    if native:
        figures.append(timing("The same, against native", unit, per))

    def baselines() -> Values:
        return [ours(size // 10), *([native(size)] if native else [])]

    return Experiment(figures, lambda: [ours(size)] * len(figures), baselines)


def connections(work: Path, link: Link) -> Experiment:
    files = Programs(work / "redis.img", ["redis-server", "prlimit"])
    limit = "prlimit --nofile=16384"
    server = replace(
        REDIS, command=f"{limit} {REDIS.command} --maxclients 11000 --tcp-backlog 4096"
    )

    def load(enter: Callable[[], Entered], ip: str, count: int) -> Reading:
        """Each connection is opened, and makes 20 requests."""
        client = f"{limit} redis-benchmark -h {ip} -c {count} -n {20 * count} -t get"
        with enter() as shell, server.running(shell), shell.meter() as cost:
            link.clients.run(*client.split())
        return cost.reading(1e6 * cost.seconds / count, count)

    link.free_ports_at_once()
    ours = partial(load, partial(files.in_enclave, link.loader, link.options), link.enclave_ip)
    native = partial(load, partial(files.natively, link.native), link.native_ip)
    return grow("One of {:,} connections to Redis", "µs", "connection", 10_000, ours, native)


def sparse_image(work: Path, gib: int) -> Reading:
    image, key = work / "sparse.img", ("--key-file", work / "key")
    create: list[Argument] = [RKT_IO, "image", "create", image, "--size", f"{gib}G", "--encrypt"]
    write = "dd if=/dev/zero of=/file bs=1M count=64 conv=fsync"
    with metered(ended_seconds) as cost:
        run(*create, *key, "--program", "dd").check()
        run_enclave(image, *write.split(), options=key).check()
    if image.stat().st_blocks * 512 > image.stat().st_size // 10:
        raise Error(f"{image} is not sparse")
    image.unlink()
    return cost.reading(1000 * cost.seconds / gib, gib)


def experiments(work: Path) -> Iterator[Experiment]:
    many = Program("many-glibc", work / "many.img", free_size=1024 * MIB)

    def ours(kind: str, count: int, *options: str) -> Reading:
        return many.in_enclave("µs", f"{kind} {count}", options)[0]

    def native(kind: str, count: int) -> Reading:
        return many.natively("µs", f"{kind} {count}")[0]

    def touching(mib: int) -> Reading:
        return ours("mebibytes", mib, "--memory", f"{ENCLAVE_GIB * 1024 * mib // TOUCHED_MIB}M")

    def starting(mib: int) -> Reading:
        disk = many.files.disk
        with metered(ended_seconds) as cost:
            disk.run("sh", "-c", "", options=("--memory", f"{mib}M"))
        return cost.reading(1000 * cost.seconds, 1)

    with behind_tap() as link:
        yield replace(connections(work, link), is_long=True)
    for per, count in (("thread", 1000), ("file", 100_000)):
        sides = partial(ours, f"{per}s"), partial(native, f"{per}s")
        yield replace(grow(f"One of {{:,}} {per}s", "µs", per, count, *sides), is_long=count > 1000)
    title = "A GiB, to create a sparse disk of {} GiB and write 64 MiB"
    yield replace(grow(title, "ms", "GiB", 100, partial(sparse_image, work)), is_long=True)
    yield grow("A start with `--memory {}M`", "ms", "run", ENCLAVE_GIB * 1024, starting)

    if available_memory() >> 30 < ENCLAVE_GIB:
        raise Error(f"filling the large enclave needs {ENCLAVE_GIB} GiB of free memory")
    title = f"Touching one of {{:,}} MiB in an enclave of {ENCLAVE_GIB} GiB"
    filling = grow(title, "µs", "MiB", TOUCHED_MIB, touching, partial(native, "mebibytes"))
    yield replace(filling, is_long=True)
