# SPDX-License-Identifier: GPL-2.0
"""PostgreSQL's forked backends under several loads of pgbench."""

import functools
from collections.abc import Iterator
from pathlib import Path

import postgres
from harness import Experiment
from links import Link

# The name, pgbench's options, and the least ratios of the rate and of the 99th percentile.
LOADS = (
    ("select only", "--select-only", 0.6, 1 / 3),
    ("TPC-B", "", 0.6, 1 / 3),
    ("new connections", "--select-only --connect", 0.4, None),
)


def experiments(work: Path, link: Link) -> Iterator[Experiment]:
    root = postgres.root(work)
    for name, options, least, latency in LOADS:
        figures = [postgres.rate(f"pgbench, 8 clients: {name}", least)]
        figures += postgres.latencies(latency)
        yield postgres.over(link, root, figures, f"--client=8 {options}")
    for name, options, _, _ in LOADS:
        figures = [postgres.rate(f"pgbench, 64 clients against 8 in the enclave: {name}", 0.7)]
        many, few = (
            postgres.over(link, root, figures, f"--client={count} {options}") for count in (64, 8)
        )
        yield Experiment(figures, many.enclave, few.enclave)
    for name, options, least, latency in LOADS:
        figures = [postgres.rate(f"pgbench on the server's own CPU: {name}", least)]
        figures += postgres.latencies(latency)
        yield root.compare(figures, functools.partial(postgres.beside, f"--client=8 {options}"))
