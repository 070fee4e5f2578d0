# SPDX-License-Identifier: GPL-2.0
"""Reads what an owner needs to know from encoded settings. src/abi/settings.h has the format."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from pathlib import Path

HEADER = struct.Struct("<II")
OWNER = struct.Struct("<32sI")
# In struct launch_disk_pin.
PINNED_INTEGRITY = slice(48, 72)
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


class Flag(IntFlag):
    PRODUCTION = 1
    CONSOLE = 2
    NETWORK = 4
    ATTACH = 8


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


@dataclass
class Disk:
    at: str = "/"
    has_verity: bool = False
    is_encrypted: bool = False
    is_fresh: bool = False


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

    def disks(self) -> list[Disk]:
        """The root first."""
        disks: list[Disk] = []
        for tag, value in self.records:
            if tag == Tag.DISK:
                disks.append(Disk())
            elif tag == Tag.DISK_AT:
                disks[-1].at = text_of(value)
            elif tag == Tag.DISK_VERITY:
                disks[-1].has_verity = True
            elif tag == Tag.DISK_PIN:
                disks[-1].is_encrypted = True
                disks[-1].is_fresh = value[PINNED_INTEGRITY].rstrip(b"\0") == b"fresh"
        return disks

    def encrypted_disks(self) -> list[str]:
        """Where each is mounted."""
        return [disk.at for disk in self.disks() if disk.is_encrypted]
