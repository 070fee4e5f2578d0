# SPDX-License-Identifier: GPL-2.0
"""The guest's hardware, and the QEMU arguments that make it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.image import MIB

# QEMU 7.2 reads the stack of an IRET as the supervisor even in user mode, which SMAP forbids, and
# the SGX emulator resumes with one. Five-level paging would only be slower.
CPU = "max,smap=off,la57=off"


def option(name: str, properties: dict[str, Any]) -> list[str]:
    return [name, json.dumps(properties)]


@dataclass(frozen=True)
class Fault:
    """Commands of one kind ("read", "write" or "flush") fail, if they touch the byte `offset`."""

    kind: str
    offset: int | None = None

    def rule(self) -> dict[str, Any]:
        event = "flush_to_disk" if self.kind == "flush" else f"{self.kind}_aio"
        where = {} if self.offset is None else {"sector": self.offset // 512}
        return {"event": event, "iotype": self.kind, "errno": 5, **where}


@dataclass(frozen=True)
class Namespace:
    id: int = 1
    sector_size: int = 512
    metadata_size: int = 0
    size: int = 256 * MIB
    faults: tuple[Fault, ...] = ()


@dataclass(frozen=True)
class Drive:
    """An NVMe controller. Its name is its serial number."""

    name: str
    address: str
    namespaces: tuple[Namespace, ...] = (Namespace(),)
    # Further properties of QEMU's device.
    properties: tuple[tuple[str, Any], ...] = ()

    def backend(self, namespace: int = 1) -> str:
        return f"{self.name}-{namespace}"

    def arguments(self, folder: Path) -> list[str]:
        arguments = option(
            "-device",
            {"driver": "nvme", "id": self.name, "serial": self.name, "addr": self.address[-4:]}
            | {"multifunction": True, **dict(self.properties)},
        )
        for namespace in self.namespaces:
            name = self.backend(namespace.id)
            node: dict[str, Any] = {"driver": "file", "filename": str(folder / name)}
            if namespace.faults:
                rules = [fault.rule() for fault in namespace.faults]
                node = {"driver": "blkdebug", "image": node, "inject-error": rules}
            arguments += option(
                "-blockdev",
                {"driver": "raw", "node-name": name, "file": node, "discard": "unmap"}
                | {"cache": {"no-flush": not namespace.faults}},
            )
            arguments += option(
                "-device",
                {"driver": "nvme-ns", "id": name, "bus": self.name, "drive": name}
                | {"nsid": namespace.id, "logical_block_size": namespace.sector_size}
                | {"physical_block_size": namespace.sector_size, "ms": namespace.metadata_size},
            )
        return arguments


@dataclass(frozen=True)
class Card:
    """A network card. Those on one hub see each other's frames, and nothing else does.

    In place of a hub's number it may have the name of a TAP, in the namespace that QEMU runs in.
    """

    name: str
    address: str
    model: str
    hub: int | str
    properties: tuple[tuple[str, Any], ...] = ()

    @property
    def mac(self) -> str:
        return f"52:54:00:00:{self.address[-4:-2]}:0{self.address[-1]}"

    def arguments(self) -> list[str]:
        tap = f"tap,ifname={self.hub},script=no,downscript=no"
        wire = tap if isinstance(self.hub, str) else f"hubport,hubid={self.hub}"
        return [
            *("-netdev", f"{wire},id={self.name}-port"),
            *option(
                "-device",
                {"driver": self.model, "id": self.name, "netdev": f"{self.name}-port"}
                | {"addr": self.address[-4:], "mac": self.mac, "romfile": ""}
                | dict(self.properties),
            ),
        ]


@dataclass(frozen=True)
class Machine:
    drives: tuple[Drive, ...] = ()
    cards: tuple[Card, ...] = ()
    iommu: bool = True
    cpus: int = 2
    memory: int = 2048 * MIB

    def arguments(self, folder: Path) -> list[str]:
        """`folder` holds a file for each namespace."""
        arguments = ["-accel", "tcg", "-M", "q35,kernel-irqchip=split,sata=off,smbus=off"]
        arguments += ["-cpu", CPU, "-smp", str(self.cpus), "-m", str(self.memory // MIB)]
        if self.iommu:
            arguments += ["-device", "intel-iommu,intremap=on,caching-mode=on"]
        for drive in self.drives:
            arguments += drive.arguments(folder)
        for card in self.cards:
            arguments += card.arguments()
        return arguments
