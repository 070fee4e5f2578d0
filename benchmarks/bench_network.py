# SPDX-License-Identifier: GPL-2.0
"""Debian's iperf3 and redis-server: in the enclave over a TAP, and natively over a veth pair."""

import csv
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness import Experiment, Figure
from rkt_io.image import create_image
from rkt_io.netns import Namespace
from rkt_io.process import Process
from rkt_io.runtime import Enclave

ENCLAVE_IP, NATIVE_IP = "192.0.2.2", "198.51.100.2"
SECONDS = 2


@dataclass(frozen=True)
class Workload:
    name: str
    unit: str
    server: str
    ready: str
    # Loads the server at this address, ends it, and returns the rate.
    client: Callable[[Namespace, str], float]
    min_ratio: float | None = None
    # For loads that keep a queue waiting.
    max_exits: float | None = None


def iperf3(*options: str) -> Callable[[Namespace, str], float]:
    def client(namespace: Namespace, ip: str) -> float:
        output = namespace.run("iperf3", "--json", f"--time={SECONDS}", "--client", ip, *options)
        return float(json.loads(output)["end"]["sum_received"]["bits_per_second"]) / 1e9

    return client


def redis_get(clients: int, requests: int) -> Callable[[Namespace, str], float]:
    def client(namespace: Namespace, ip: str) -> float:
        namespace.run("redis-cli", "-h", ip, "set", "key:__rand_int__", "x" * 64)
        output = namespace.run(
            *("redis-benchmark", "-h", ip, "-c", str(clients), "-n", str(requests)),
            *("-t", "get", "--csv"),
        )
        namespace.run("redis-cli", "-h", ip, "shutdown", "nosave")
        (row,) = csv.DictReader(output.splitlines())
        return float(row["rps"])

    return client


IPERF3 = ("iperf3 --server --one-off --forceflush", "Server listening")
REDIS = ("redis-server --protected-mode no", "Ready to accept connections")
WORKLOADS = (
    Workload("iperf3 TCP into the server", "Gbit/s", *IPERF3, iperf3(), 0.4, 0.01),
    Workload("iperf3 TCP out of the server", "Gbit/s", *IPERF3, iperf3("--reverse")),
    Workload("Redis GET, 50 clients", "requests/s", *REDIS, redis_get(50, 300_000), None, 0.01),
    Workload("Redis GET, 1 client", "requests/s", *REDIS, redis_get(1, 50_000)),
)


def compare(workload: Workload, image: Path, clients: Namespace, native: Namespace) -> Experiment:
    rate = Figure(workload.name, workload.unit, min_ratio=workload.min_ratio)
    # Those of starting and stopping are counted too.
    exits = Figure(f"{workload.name}: enclave exits", "per packet", True, below=workload.max_exits)

    def in_enclave() -> Mapping[str, float]:
        options = ("--cpus", "1", "--net", "tap:tap0", "--ip", f"{ENCLAVE_IP}/24")
        with Enclave(image, *workload.server.split(), options=options, namespace=clients) as server:
            server.wait_for(workload.ready)
            measured = workload.client(clients, ENCLAVE_IP)
            stats = server.wait().check().stats
        packets = stats["nics"][0]["rx_packets"] + stats["nics"][0]["tx_packets"]
        return {rate.name: measured, exits.name: stats["enclave_exits"] / packets}

    def natively() -> Mapping[str, float]:
        with Process(native.command(*workload.server.split()), cwd=image.parent) as server:
            server.wait_for(workload.ready)
            measured = workload.client(clients, NATIVE_IP)
            server.wait().check()
        return {rate.name: measured}

    return Experiment([rate, exits], in_enclave, natively)


def experiments(work: Path) -> Iterator[Experiment]:
    image = create_image(work / "network.img", ["iperf3", "redis-server"])
    with Namespace() as clients, Namespace(beside=clients) as native:
        clients.add_tap("tap0", "192.0.2.1/24")
        clients.add_veth("veth0", "198.51.100.1/24", native, f"{NATIVE_IP}/24")
        for workload in WORKLOADS:
            yield compare(workload, image, clients, native)
