# SPDX-License-Identifier: GPL-2.0
"""Measures --net container against the same server in that network namespace, and the image."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bench_keys import signing_key
from bench_network import CUBIC, IPERF3, REDIS, Workload, iperf3, redis_get
from harness import Experiment, Figure
from rkt_io.host import MIB, run_tool
from rkt_io.images.protection.verity import append_tree
from rkt_io.production.bundle import write_bundle
from rkt_io.production.configuration import read_configuration
from support.image import create_image
from support.key_service import RKT_IO
from support.netns import Namespace
from support.pods import POD_IP, Node
from support.process import Process
from support.runtime import Enclave

TAKE = ("--cpus", "1", "--net", "container")
WORKLOADS = (
    Workload("Redis GET, 50 clients", "requests/s", *REDIS, redis_get(50, 200_000), 0.8),
    Workload("iperf3 TCP in", "Gbit/s", *IPERF3, iperf3(CUBIC), 0.8),
    Workload("iperf3 TCP out", "Gbit/s", *IPERF3, iperf3(CUBIC, "--reverse"), 0.8),
)
SIZE = Figure("what the runtime adds to an image, compressed", "MiB", below=25)


def compare(workload: Workload, image: Path, node: Node, options: Sequence[str]) -> Experiment:
    figure = Figure(
        f"--net container: {workload.name}", workload.unit, min_ratio=workload.min_ratio
    )

    def load(server: Process) -> Mapping[str, float]:
        with server:
            server.wait_for(workload.ready)
            rate = workload.client(node, POD_IP)
            server.wait().check()
        return {figure.name: rate}

    words = workload.server.split()
    return Experiment(
        [figure],
        lambda: load(Enclave(image, *words, options=options, namespace=node.pod)),
        lambda: load(Process(node.pod.command(*words), cwd=image.parent)),
    )


def image_size(work: Path) -> Experiment:
    """All but the root disk's layer, with the largest kind of bundle."""

    def size() -> Mapping[str, float]:
        root, archive = create_image(work / "root.img", ["busybox"]), work / "app.tar"
        owner = run_tool(*RKT_IO, "keys", "init", tempfile.mkdtemp(dir=work) + "/keys").strip()
        (work / "app.toml").write_text(f"""
            program = "true"
            root.verity = "{append_tree(root).root_hash}"
            disk = [{{at = "/data", integrity = "fresh"}}]
            owner.public-key = "{owner}"
            attach.keys = ["{owner}"]
        """)
        signed = write_bundle(
            read_configuration(work / "app.toml"), signing_key(work), work / "app"
        )
        run_tool(*RKT_IO, "container", "create", archive, "--signed", signed.path, "--root", root)
        root.unlink()
        manifest = json.loads(run_tool("skopeo", "inspect", "--raw", f"oci-archive:{archive}"))
        runtime, _, bundle = manifest["layers"]
        return {SIZE.name: (runtime["size"] + bundle["size"]) / MIB}

    return Experiment([SIZE], size, warms_itself=True)


def experiments(work: Path) -> Iterator[Experiment]:
    image = create_image(work / "containers.img", ["iperf3", "redis-server"])
    with Node(Namespace()) as node:
        node.bridge()
        for workload in WORKLOADS:
            yield compare(workload, image, node, TAKE)
    yield image_size(work)
