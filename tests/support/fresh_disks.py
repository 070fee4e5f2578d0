# SPDX-License-Identifier: GPL-2.0
"""Fresh disks as raw devices of an enclave, and what a host can do to their files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rkt_io.images.blocks import make_fresh
from rkt_io.images.files import NewFile
from rkt_io.images.protection.encryption import HEADER_SIZE, Kind, write_header

from .fresh_format import BLOCK, FreshDisk, flip, offset_of
from .image import copy_image
from .runtime import Enclave

DEVICE = "/dev/fresh"


@dataclass
class RawDisk:
    path: Path
    key_file: Path
    volume_key: bytes

    @classmethod
    def create(cls, path: Path, key_file: Path, size: int) -> Self:
        with NewFile(path) as new:
            os.ftruncate(new.fd, HEADER_SIZE + BLOCK)
            volume_key = write_header(new.path, key_file.read_bytes(), Kind.FRESH)
            make_fresh(new, HEADER_SIZE, volume_key, size, ())
            new.publish()
        return cls(path, key_file, volume_key)

    def copy(self, path: Path) -> "RawDisk":
        return RawDisk(copy_image(self.path, path), self.key_file, self.volume_key)

    def options(self, driver: str = "", more: str = "") -> list[str]:
        """For a run whose root other runs may share."""
        disk = f"{driver}{self.path},at={DEVICE},raw,key-file={self.key_file}{more}"
        return ["--read-only", "--disk", disk]

    def state(self) -> FreshDisk:
        return FreshDisk(self.path, self.key_file, self.volume_key)

    def stored(self, place: int) -> bytes:
        with self.path.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), BLOCK, offset_of(place))

    def store(self, place: int, data: bytes) -> None:
        with self.path.open("r+b", buffering=0) as file:
            os.pwrite(file.fileno(), data, offset_of(place))

    def flip(self, place: int, offset: int = 100) -> None:
        flip(self.path, place, offset)

    @property
    def allocated(self) -> int:
        return self.path.stat().st_blocks * 512


def put(block: int, text: str, sync: bool = True) -> str:
    """A command that writes the text and zeroes to a block. With `sync` that is a commit."""
    where = f"of={DEVICE} bs={BLOCK} seek={block} oflag=direct"
    return f"printf {text} | dd {where} conv=sync{',fsync' * sync} status=none\n"


def get(*blocks: int) -> str:
    """A command that prints a line for each block: its text, or EIO."""
    return f"""for block in {" ".join(map(str, blocks))}; do
        dd if={DEVICE} of=/tmp/block bs={BLOCK} skip=$block count=1 iflag=direct 2> /dev/null &&
            echo $(tr -d '\\0' < /tmp/block) || echo EIO
    done
    """


class Session(Enclave):
    """A shell with the disk as DEVICE."""

    def __init__(self, root: Path, disk: RawDisk, *options: str, driver: str = "") -> None:
        super().__init__(root, "sh", options=[*disk.options(driver), *options])

    def do(self, script: str, timeout: float = 60) -> str:
        self.write(f"{script}\necho '[done]'\n")
        self.wait_for("[done]\n", timeout)
        return self.take_output().partition("[done]")[0]
