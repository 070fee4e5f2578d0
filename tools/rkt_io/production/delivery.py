# SPDX-License-Identifier: GPL-2.0
"""Collecting the secrets that a bundle or a configuration asks for."""

import argparse
import struct
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..host import Error
from ..values import BadValue
from .records import Settings, Tag

Given = Sequence[tuple[str, Path]]

# With the date, and the size of each.
MAX_DELIVERY_SIZE = 16 << 20
# Linux's limit for NAME=VALUE, with its NUL.
MAX_VARIABLE_SIZE = 128 << 10


@dataclass(frozen=True)
class Secrets:
    """Each in the order in which the enclave takes them."""

    disk_keys: dict[str, bytes]
    # Files, and then variables.
    values: dict[str, bytes]

    def in_order(self) -> list[bytes]:
        return [*self.disk_keys.values(), *self.values.values()]


def name_and_file(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not name or not file:
        raise BadValue(f"{text!r} lacks the = between a name and a file")
    return name, Path(file)


def add_secret_options(parser: argparse.ArgumentParser) -> None:
    for option, metavar, what in (
        ("--disk-key", "DIR=FILE", "the key of the disk that is mounted at DIR"),
        ("--secret", "NAME=FILE", "the contents of a secret file or variable"),
    ):
        parser.add_argument(
            option, metavar=metavar, type=name_and_file, action="append", default=[], help=what
        )


def read_secret(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_DELIVERY_SIZE + 1)


def read_wanted(
    settings: Settings, option: str, wanted: list[str], given: Given, known: Mapping[str, bytes]
) -> dict[str, bytes]:
    files: dict[str, Path] = {}
    for name, path in given:
        if name in files:
            raise Error(f"{option} {name} is given twice")
        if name not in wanted:
            takes = ", ".join(wanted) or "none"
            raise Error(f"{option} {name}: {settings.path} does not ask for it; it takes {takes}")
        files[name] = path
    for name in wanted:
        if name not in files and name not in known:
            raise Error(f"{settings.path} needs {option} {name}=FILE")
    return {name: read_secret(files[name]) if name in files else known[name] for name in wanted}


def as_variable(name: str, value: bytes) -> bytes:
    """Without the end of its last line, as in a shell's $(cat FILE)."""
    value = value.rstrip(b"\r\n")
    if b"\0" in value or len(name.encode()) + len(value) + 2 > MAX_VARIABLE_SIZE:
        raise Error(f"--secret {name}: a variable holds no NUL, and less than 128 KiB")
    return value


def refuse_shared_keys(disks: list[str], keys: list[bytes]) -> None:
    """Only its key tells the enclave one encrypted disk from another."""
    for index, key in enumerate(keys):
        if (first := keys.index(key)) != index:
            raise Error(
                f"the disks at {disks[first]} and {disks[index]} share a key, so the host could "
                "swap them; give one its own, with `cryptsetup luksChangeKey`"
            )


def gather_secrets(
    settings: Settings, disk_keys: Given, secrets: Given, known: Secrets | None = None
) -> Secrets:
    """What is not given is taken from `known`."""
    known = known or Secrets({}, {})
    files, variables = settings.texts(Tag.SECRET_FILE), settings.texts(Tag.SECRET_VARIABLE)
    disk_keys = [(str(PurePosixPath(at)), path) for at, path in disk_keys]
    disks = settings.encrypted_disks()
    keys = read_wanted(settings, "--disk-key", disks, disk_keys, known.disk_keys)
    refuse_shared_keys(disks, list(keys.values()))
    values = read_wanted(settings, "--secret", files + variables, secrets, known.values)
    values |= {name: as_variable(name, values[name]) for name in variables}
    gathered = Secrets(keys, values)
    if 8 + sum(4 + len(each) for each in gathered.in_order()) > MAX_DELIVERY_SIZE:
        raise Error("the keys and secrets take over 16 MiB; put large ones on an encrypted disk")
    return gathered


def pack_delivery(secrets: Sequence[bytes]) -> bytes:
    """Today's date, and each secret after its size, as init's owner/provision/protocol.h says."""
    sized = (struct.pack("<I", len(each)) + each for each in secrets)
    return struct.pack("<Q", time.time_ns()) + b"".join(sized)
