# SPDX-License-Identifier: GPL-2.0
"""Parses the output of load generators, such as fio and wrk. Each parser raises if a request
failed.
"""

import csv
import json
import re
from typing import Any, NamedTuple

from rkt_io.host import MIB, Error

MILLISECONDS = {"us": 1e-3, "ms": 1, "s": 1e3, "m": 6e4}


class Load(NamedTuple):
    """How much a load generator did, and how fast."""

    operations: float
    # In the unit that the function names, or else operations a second.
    rate: float
    latency_ms: float = 0


def failed(report: str) -> Error:
    return Error(f"requests failed, or none was made:\n{report[-4000:]}")


def find(pattern: str, report: str) -> re.Match[str]:
    if not (match := re.search(pattern, report, re.M)):
        raise failed(report)
    return match


def document(report: str) -> Any:
    try:
        return json.loads(report[report.index("{") :])
    except ValueError:
        raise failed(report) from None


def fio(report: str) -> Load:
    """The number of I/Os, and MiB/s."""
    (job,) = document(report)["jobs"]
    if job["error"]:
        raise failed(report)
    sides = (job["read"], job["write"])
    return Load(sum(s["total_ios"] for s in sides), sum(s["bw_bytes"] for s in sides) / MIB)


def iperf3(report: str) -> Load:
    """The MiB that arrived, and Gbit/s. UDP is sent faster than it can be taken, on purpose."""
    parsed = document(report)
    if "error" in parsed:
        raise failed(parsed["error"])
    received = parsed["end"]["sum_received"]
    return Load(received["bytes"] / MIB, received["bits_per_second"] / 1e9)


def wrk(report: str) -> Load:
    if "Socket errors" in report or "Non-2xx" in report:
        raise failed(report)
    latency = find(r"Latency +([\d.]+)(\w+)", report)
    return Load(
        int(find(r"(\d+) requests in", report)[1]),
        float(find(r"Requests/sec: +([\d.]+)", report)[1]),
        float(latency[1]) * MILLISECONDS[latency[2]],
    )


def ycsb(report: str, operations: int) -> Load:
    counts = re.findall(r"^\[(\w+)\], Return=(\w+), (\d+)", report, re.M)
    if sum(int(count) for _, status, count in counts if status == "OK") != operations:
        raise failed(report)
    total_us = sum(
        int(count) * float(find(rf"^\[{kind}\], AverageLatency\(us\), (\S+)", report)[1])
        for kind, _, count in counts
    )
    rate = float(find(r"^\[OVERALL\], Throughput\(ops/sec\), (\S+)", report)[1])
    return Load(operations, rate, total_us / operations / 1000)


def sysbench(report: str) -> Load:
    """It ends at any error but a deadlock, after which it repeats the transaction."""
    if "FATAL" in report or int(find(r"reconnects: +(\d+)", report)[1]):
        raise failed(report)
    count, rate = find(r"transactions: +(\d+) +\(([\d.]+)", report).groups()
    return Load(int(count), float(rate))


def memaslap(report: str) -> Load:
    if re.search(r"^(get_misses|packet_drop|udp_timeout): [1-9]|ERROR", report, re.M):
        raise failed(report)
    count, rate = find(r"^Run time: \S+ Ops: (\d+) TPS: (\d+)", report).groups()
    return Load(int(count), int(rate))


def redis_benchmark(report: str, operations: int) -> Load:
    # It prints warnings between its rows, which are quoted.
    rows = list(csv.DictReader(line for line in report.splitlines() if line.startswith('"')))
    if len(rows) != 1 or not rows[0].get("rps"):
        raise failed(report)
    return Load(operations, float(rows[0]["rps"]))


def dbench(report: str) -> float:
    """In MiB/s. Its MB has a million bytes."""
    return float(find(r"Throughput ([\d.]+) MB/sec", report)[1]) * 1e6 / (1 << 20)


def speedtest1(report: str, test: str, runs: int) -> float:
    """The mean time of a test, in ms."""
    times = re.findall(rf" {re.escape(test)}\.* +([\d.]+)s$", report, re.M)
    if len(times) != runs:
        raise failed(report)
    return 1000 * sum(map(float, times)) / runs
