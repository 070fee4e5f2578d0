# SPDX-License-Identifier: GPL-2.0
"""Reads what an owner needs to know from encoded settings. src/abi/settings.h has the format."""

import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from pathlib import Path
from typing import NamedTuple

HEADER = struct.Struct("<II")
OWNER = struct.Struct("<32sI")
# In struct launch_disk_pin.
PINNED_INTEGRITY, PINNED_OFFSET = slice(48, 72), slice(72, 80)
VERITY = struct.Struct("<QQ64s")
PORT = struct.Struct("<HH")
# In struct launch_tunnel.
TUNNEL_PORT = slice(38, 40)
INSTANCE_PLACEHOLDER = "{instance}"
COMMAND_WORD_END = "\x1f"


class Tag(IntEnum):
    """Those that are read here. Bundles hold these numbers, so they never change."""

    ARGUMENT = 1
    VARIABLE = 2
    DISK = 8
    DISK_AT = 10
    DISK_VERITY = 16
    DISK_PIN = 17
    TUNNEL = 19
    UNTUNNELLED = 23
    PACKAGE = 0x100
    OWNER = 0x101
    SECRET_FILE = 0x102
    SECRET_VARIABLE = 0x103
    KEY_SERVICE = 0x104
    ANCHOR_LAG = 0x105
    TLS_NAME = 0x106
    REPORT_OUTPUT = 0x107
    ATTACH_KEY = 0x108
    ATTACH_COMMAND = 0x109
    HOST_VARIABLE = 0x10A
    PORT = 0x10B


class Flag(IntFlag):
    PRODUCTION = 1
    CONSOLE = 2
    NETWORK = 4
    ATTACH = 8
    HOST_VARIABLES = 16
    HOST_DNS = 32


def text_record(tag: Tag, text: str) -> bytes:
    data = text.encode() + b"\0"
    return HEADER.pack(tag, len(data)) + data + bytes(-len(data) % 8)


def parse(data: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset < len(data):
        tag, size = HEADER.unpack_from(data, offset)
        offset += HEADER.size
        yield tag, data[offset : offset + size]
        offset += size + -size % 8


def text_of(value: bytes) -> str:
    return value.removesuffix(b"\0").decode(errors="replace")


class Port(NamedTuple):
    number: int
    protocol: str = "tcp"

    def __str__(self) -> str:
        return f"{self.number}/{self.protocol}"


@dataclass
class Disk:
    at: str = "/"
    is_writable: bool = False
    root_hash: str = ""
    verity_offset: int = 0
    is_encrypted: bool = False
    is_fresh: bool = False
    data_offset: int = 0

    @property
    def has_verity(self) -> bool:
        return bool(self.root_hash)


@dataclass(frozen=True)
class Settings:
    """Those of a configuration, or of the bundle that was made from one."""

    path: Path
    records: tuple[tuple[int, bytes], ...]

    def texts(self, tag: Tag) -> list[str]:
        return [text_of(value) for found, value in self.records if found == tag]

    def owner(self) -> tuple[bytes, int] | None:
        """The public key and the port."""
        for tag, value in self.records:
            if tag == Tag.OWNER:
                key, port = OWNER.unpack(value)
                return key, port
        return None

    def has(self, tag: Tag) -> bool:
        return any(found == tag for found, _ in self.records)

    def anchor_lag(self) -> int:
        values = (value for tag, value in self.records if tag == Tag.ANCHOR_LAG)
        return int.from_bytes(next(values, b""), "little")

    def attach_commands(self) -> list[list[str]] | None:
        """None if any command may be run."""
        texts = self.texts(Tag.ATTACH_COMMAND)
        return [each.split(COMMAND_WORD_END)[:-1] for each in texts[1:]] if texts else None

    def ports(self) -> list[Port]:
        """Those that must be reachable from outside."""
        listed = Tag.UNTUNNELLED if self.has(Tag.TUNNEL) else Tag.PORT
        ports = []
        for tag, value in self.records:
            if tag == listed:
                number, protocol = PORT.unpack(value)
                ports.append(Port(number, "udp" if protocol == socket.IPPROTO_UDP else "tcp"))
            elif tag == Tag.TUNNEL:
                ports.append(Port(int.from_bytes(value[TUNNEL_PORT], "little"), "udp"))
        if (owner := self.owner()) and not self.has(Tag.KEY_SERVICE):
            ports.append(Port(owner[1]))
        return ports

    def disks(self) -> list[Disk]:
        """The root first."""
        disks: list[Disk] = []
        for tag, value in self.records:
            if tag == Tag.DISK:
                disks.append(Disk(is_writable=not any(value)))
            elif tag == Tag.DISK_AT:
                disks[-1].at = text_of(value)
            elif tag == Tag.DISK_VERITY:
                disks[-1].verity_offset, size, root_hash = VERITY.unpack(value)
                disks[-1].root_hash = root_hash[:size].hex()
            elif tag == Tag.DISK_PIN:
                disks[-1].is_encrypted = True
                disks[-1].is_fresh = value[PINNED_INTEGRITY].rstrip(b"\0") == b"fresh"
                disks[-1].data_offset = int.from_bytes(value[PINNED_OFFSET], "little")
        return disks

    def encrypted_disks(self) -> list[str]:
        """Where each is mounted."""
        return [disk.at for disk in self.disks() if disk.is_encrypted]
