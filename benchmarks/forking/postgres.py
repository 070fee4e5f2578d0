# SPDX-License-Identifier: GPL-2.0
"""PostgreSQL with its default settings under pgbench."""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Experiment, Figure
from rkt_io.host import MIB, Error
from sides import HOME, ON_LAST_CORE, TIMEOUT, Root, Shell
from support.debian_trees import on_host
from support.netns import Namespace

from . import over_the_network

BIN = "/usr/lib/postgresql/15/bin"
# Until then the enclave is still adding the pages of the shared buffers, and of each backend.
SECONDS, WARM_SECONDS = 5, 2.5
VARIABLES = f"export PATH={BIN}:$PATH PGDATA=data PGHOST={HOME} PGDATABASE=postgres\n"
START = f"pg_ctl --silent --log log -o '-k {HOME} -h 0.0.0.0' start || {{ cat log; false; }}\n"
STOP = "pg_ctl --silent stop\n"
SETUP = f"""
    {VARIABLES}
    initdb --auth trust --no-sync --no-locale
    echo 'host all all samenet trust' >> data/pg_hba.conf
    {START}
    pgbench --initialize --quiet --scale 8
    {STOP}
"""
# Natively the tables are in the page cache already.
WARM_START = f"{VARIABLES} cat data/base/*/* > /dev/null; {START}"
LOAD = ("--no-vacuum", f"--time={SECONDS}", "--log")


def summarise(log: str) -> list[float]:
    """The rate, and the 99th percentile and longest time in ms, of what ended once warm."""
    lines = [line.split() for line in log.splitlines()]
    ends = [(int(words[4]) + int(words[5]) / 1e6, int(words[2]) / 1000) for words in lines]
    start = min((end - latency / 1000 for end, latency in ends), default=0) + WARM_SECONDS
    latencies = sorted(latency for end, latency in ends if end >= start)
    if not latencies:
        raise Error("pgbench finished no transaction once it was warm")
    rate = len(latencies) / (max(ends)[0] - start)
    return [rate, latencies[len(latencies) * 99 // 100], latencies[-1]]


def beside(options: str, shell: Shell) -> list[float]:
    """pgbench shares the server's CPU, and talks to it through a Unix socket."""
    shell.do(f"{WARM_START} pgbench {' '.join(LOAD)} --client=8 {options}")
    return summarise(shell.do(f"{STOP} cat pgbench_log.*; rm pgbench_log.*"))


def figures(name: str, least: float, latency: float | None = None) -> list[Figure]:
    return [
        Figure(f"pgbench {name}", "tps", min_ratio=least),
        Figure("  99th percentile", "ms", lower_is_better=True, min_ratio=latency),
        # The percentile does not show a client that starves.
        Figure("  slowest", "ms", lower_is_better=True),
    ]


def experiments(work: Path, clients: Namespace, native: Namespace) -> Iterator[Experiment]:
    def from_outside(options: str, count: int, shell: Shell, ip: str) -> list[float]:
        shell.do(WARM_START)
        with tempfile.TemporaryDirectory(dir=work) as folder:
            clients.run(
                *(*ON_LAST_CORE, *on_host("postgres", f"{BIN}/pgbench"), *LOAD, *options.split()),
                *(f"--client={count}", f"--log-prefix={folder}/log", "-h", ip, "-U", "nobody"),
                "postgres",
                timeout=TIMEOUT,
            )
            shell.do(STOP)
            return summarise(next(Path(folder).iterdir()).read_text())

    def compare(rows: list[Figure], options: str, count: int) -> Experiment:
        load = functools.partial(from_outside, options, count)
        return over_the_network(rows, root, clients, native, load)

    root = Root("postgres", work, setup=SETUP, free_size=1024 * MIB)
    loads = (
        ("select only", "--select-only", 0.6, 1 / 3),
        ("TPC-B", "", 0.6, 1 / 3),
        ("new connections", "--select-only --connect", 0.4, None),
    )
    for name, options, least, latency in loads:
        yield compare(figures(f"{name}, 8 clients over a TAP", least, latency), options, 8)
    for name, options, _, _ in loads:
        rows = figures(f"{name}, 64 clients, against 8 in the enclave", 0.7)
        many, few = (compare(rows, options, count).enclave for count in (64, 8))
        yield Experiment(rows, many, few, warms_itself=True)
    for name, options, least, latency in loads:
        rows = figures(f"{name}, 8 clients on the same CPU", least, latency)
        yield root.compare(rows, functools.partial(beside, options))
