# SPDX-License-Identifier: GPL-2.0
"""PostgreSQL with its default settings under pgbench."""

import time
from collections.abc import Sequence
from pathlib import Path

from harness import Experiment, Figure, Values
from links import Link
from rkt_io.host import MIB, Error
from services import CERTIFICATE
from shell import Shell
from sides import HOME, Root

# Until then the enclave is still adding the pages of each backend.
SECONDS, WARM_SECONDS = 2, 0.7
VARIABLES = "export PATH=/usr/lib/postgresql/15/bin:$PATH PGDATA=db PGHOST=/tmp PGDATABASE=postgres"
STOP = "pg_ctl --silent stop"
TLS = f"-c ssl=on -c ssl_cert_file={HOME}/cert.pem -c ssl_key_file={HOME}/key.pem"
FREE_SIZE = 512 * MIB


def start(options: str = "") -> str:
    return (
        f"pg_ctl --silent -l log -o '-k /tmp -h 0.0.0.0 {options}' start || {{ cat log; false; }}"
    )


SETUP = f"""
    {CERTIFICATE}
    {VARIABLES}
    initdb --auth trust --no-sync --no-locale
    echo 'host all all samenet trust' >> db/pg_hba.conf
    {start()}
    pgbench --initialize --quiet --scale 8
    psql -c 'create extension pg_prewarm'
    {STOP}
"""
WARM = "psql -c \"select pg_prewarm('pgbench_accounts'), pg_prewarm('pgbench_accounts_pkey')\""
PGBENCH = f"pgbench --no-vacuum --time={SECONDS} --log"
TAKE_LOG = "cat pgbench_log.*; rm pgbench_log.*"


def root(work: Path) -> Root:
    return Root("postgres", work, setup=SETUP, free_size=FREE_SIZE)


def summarise(log: str, since: float | None = None) -> tuple[int, list[float]]:
    """The number of transactions that ended once warm, or `since` that time of day.

    Then their rate, and their 99th percentile and longest time in ms.
    """
    lines = [line.split() for line in log.splitlines()]
    ends = [(int(words[4]) + int(words[5]) / 1e6, int(words[2]) / 1000) for words in lines]
    if since is None:
        since = min((end - latency / 1000 for end, latency in ends), default=0) + WARM_SECONDS
    latencies = sorted(latency for end, latency in ends if end >= since)
    if not (count := len(latencies)):
        raise Error("pgbench finished no transaction once it was warm")
    return count, [count / (max(ends)[0] - since), latencies[count * 99 // 100], latencies[-1]]


def latencies(min_ratio: float | None = None) -> list[Figure]:
    return [
        Figure("Its 99th percentile", "ms", lower_is_better=True, min_ratio=min_ratio),
        # The percentile does not show a client that starves.
        Figure("Its slowest", "ms", lower_is_better=True),
    ]


def rate(name: str, min_ratio: float | None = None, is_headline: bool = False) -> Figure:
    return Figure(name, "1/s", min_ratio=min_ratio, per="transaction", is_headline=is_headline)


def beside(options: str, shell: Shell) -> Values:
    """pgbench shares the server's CPU, and talks to it through a Unix socket."""
    shell.do(f"{VARIABLES}; {start()}; {WARM}")
    with shell.meter() as cost:
        shell.do(f"{PGBENCH} {options}")
    shell.do(STOP)
    speed, *times = summarise(shell.do(TAKE_LOG))[1]
    return [cost.of_timed(speed, 1e6 / speed), *times]


def over(
    link: Link, files: Root, figures: Sequence[Figure], options: str, has_tls: bool = False
) -> Experiment:
    """`figures` are a rate(), and perhaps the latencies()."""

    def work(server: Shell, ip: str) -> Values:
        server.do(f"{VARIABLES}; {start(TLS if has_tls else '')}; {WARM}")
        with files.natively(link.clients) as client:
            client.do(f"{VARIABLES} PGSSLMODE={'require' if has_tls else 'disable'}")
            finish = client.begin(f"{PGBENCH} {options} -h {ip} -U nobody")
            time.sleep(WARM_SECONDS)
            with server.meter() as cost:
                since = time.time()
                finish()
            count, (speed, *times) = summarise(client.do(TAKE_LOG), since)
        server.do(STOP)
        return [cost.reading(speed, count), *times[: len(figures) - 1]]

    return link.compare(figures, files, work)
