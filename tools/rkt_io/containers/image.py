# SPDX-License-Identifier: GPL-2.0
"""What goes into an enclave's container image, and how that starts.

Its layers are, from the one that changes least: the runtime, the root disk and the bundle.
"""

import os
import struct
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..host import Error
from ..images.files import NewFile, blaming
from ..images.progress import Progress
from ..images.protection.verity import find_tree
from ..images.sharing import locked
from ..images.sources.elf import Linker, read_elf
from ..installation import BIN
from ..production.bundle import Bundle
from ..production.records import Flag, Port, Tag
from . import USER, all_ports, oci
from .oci import File

LOADER, BUNDLE, ROOT = "/usr/bin/rkt-io-run", "/app/app.signed", "/app/root.img"
RUN_NAME = "app"
# Every runtime mounts this in memory, however read-only the root is.
RUNS_FOLDER = "/dev/shm/rkt-io"
CAP_NET_ADMIN = 12
# Version 2 of a file's capabilities. Permitted but not effective, so that the loader starts without
# it too. Only so does a user other than root keep a capability that the container is given.
MAY_ADMINISTER_NETWORK = struct.pack("<5I", 0x02000000, 1 << CAP_NET_ADMIN, 0, 0, 0)


def runtime_layer() -> dict[str, File]:
    layer = {
        LOADER: File(BIN / "rkt-io-run", 0o555, {"security.capability": MAY_ADMINISTER_NETWORK}),
        "/usr/bin/rkt-io": File(BIN / "rkt-io-relay", 0o555),
    }
    for program in [file.source for file in layer.values()]:
        if not (elf := read_elf(str(program))):
            raise Error(f"{program} is missing or damaged; install rkt-io again")
        linker = Linker(str(program), elf)
        layer[linker.path] = File(Path(linker.path), 0o555)
        # The image has no ld.so.cache, and the dynamic linker searches the folder that it is in.
        folder = os.path.dirname(os.path.realpath(linker.path))
        layer |= {f"{folder}/{name}": File(Path(path)) for name, path in linker.libraries.items()}
    return layer


def start_settings(bundle: Bundle, ports: Sequence[Port]) -> dict[str, Any]:
    command = [LOADER, "--signed", BUNDLE, "--name", RUN_NAME]
    command += [f"--expose={port}" for port in ports]
    command += [f"--env={name}" for name in bundle.texts(Tag.HOST_VARIABLE)]
    return {
        "User": f"{USER}:{USER}",
        "Env": ["PATH=/usr/bin", f"RKT_IO_RUNS={RUNS_FOLDER}"],
        "Entrypoint": [*command, ROOT],
        "ExposedPorts": {str(port): {} for port in ports},
        "Labels": {"rkt-io.mrenclave": bundle.identity.mrenclave.hex()},
        "WorkingDir": "/",
    }


def check_root(root: Path, bundle: Bundle) -> None:
    signed = bundle.disks()[0]
    tree = find_tree(root, signed.verity_offset)
    if not tree or tree.root_hash != signed.root_hash:
        found = f"has the root hash {tree.root_hash}" if tree else "has no hash tree"
        raise Error(f"{root} {found}, and {bundle.path} was signed for {signed.root_hash}")


def refuse_to_overwrite(output: Path) -> None:
    if not os.path.lexists(output):
        return
    if output.is_file() and tarfile.is_tarfile(output):
        with tarfile.open(output) as tar:
            if (first := tar.next()) and first.name == "blobs":
                return
    raise Error(f"{output} exists, and is not a container image; name another file")


def create(
    output: Path,
    bundle: Bundle,
    root: Path,
    reference: str,
    further_ports: Sequence[Port],
    progress: Progress,
) -> str:
    """Returns the digest."""
    ports = all_ports(bundle, further_ports, has_network=Flag.NETWORK in bundle.flags)
    refuse_to_overwrite(output)
    layers = [runtime_layer(), {ROOT: File(root)}, {BUNDLE: File(bundle.path)}]
    with locked(root, writable=False), NewFile(output, 0o666) as new:
        check_root(root, bundle)
        total = sum(file.source.stat().st_size for layer in layers for file in layer.values())
        with (
            progress.step("packing", total) as step,
            blaming(output),
            open(new.fd, "wb", closefd=False) as sink,
        ):
            settings = start_settings(bundle, ports)
            digest = oci.write_image(sink, reference, layers, settings, output.parent, step.advance)
        new.publish(replace=os.path.lexists(output))
    if Flag.NETWORK in bundle.flags and not ports:
        progress.say("warning: it exposes no port; add `ports` to the configuration, or --port")
    return digest
