# SPDX-License-Identifier: GPL-2.0
"""One cluster for all tests, whose registry has the images that Docker's would have."""

import sys
from pathlib import Path

import pytest
from rkt_io.containers import oci
from rkt_io.host import find_program
from rkt_io.images.sources.elf import Linker, read_elf
from support import program
from support.mock_host import MockHost

from .cluster import REGISTRY, Cluster, until


def push(cluster, name, executable, further=None):
    """An image of one of this machine's programs, which is its entry point."""
    files = {f"/usr/bin/{name}": oci.File(executable, 0o755)} | (further or {})
    if (elf := read_elf(str(executable))).interpreter:
        files |= {
            path: oci.File(Path(path), 0o755) for path in Linker(str(executable), elf).files()
        }
    settings = {"Entrypoint": [f"/usr/bin/{name}"], "Env": ["PATH=/usr/bin"]}
    archive = cluster.folder / f"{name}.tar"
    with archive.open("wb") as file:
        oci.write_image(file, name, [files], settings, cluster.folder, lambda _: None)
    copy = ("skopeo", "copy", f"oci-archive:{archive}", f"docker://{REGISTRY}/{name}")
    until("the registry", lambda: not cluster.run(*copy).status)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with MockHost(folder / "resolv.conf") as outside, Cluster(outside, folder) as made:
        # The tests' interpreter has the library that verifies quotes.
        (folder / "bin").mkdir()
        (folder / "bin/rkt-io").write_text(
            f'#!/bin/sh\nexec {sys.executable} "$RKT_IO_BUILD/bin/rkt-io" "$@"\n'
        )
        (folder / "bin/rkt-io").chmod(0o755)
        made.start()
        made.environment["PATH"] = f"{folder}/bin:{made.environment['PATH']}"
        push(made, "pause", program("pause"))
        (folder / "passwd").write_text("root:x:0:0::/:\nredis:x:999:999::/:\n")
        further = {"/etc/passwd": oci.File(folder / "passwd")}
        further["/usr/bin/nslookup"] = oci.File(find_program("busybox"), 0o755)
        push(made, "redis-server", find_program("redis-server"), further)
        yield made
