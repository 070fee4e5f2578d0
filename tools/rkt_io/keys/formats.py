# SPDX-License-Identifier: GPL-2.0
"""Orders to format an instance's blank disks: which are due, and their bytes.

An order stands from `keys add --format` until the disk's first state is anchored, by a claim.
src/enclave/init/disks/format.h has the layout.
"""

import os
import secrets
import struct

from ..host import MIB, Error, find_program
from ..images import ext4
from ..images.files import data_ranges, memory_file, path_of
from ..images.protection import encryption, fresh
from ..production.delivery import Given, Secrets
from ..production.records import Settings
from ..values import format_size
from .database import Database
from .protocol import Reason, Refusal

ORDER = struct.Struct("<64sQII")
PIECE = struct.Struct("<QII")
# Both copies of the metadata, and the one key slot.
HEADER_IN_USE = 288 << 10
# The enclave gives the top folder to the program's user in place of this one.
NO_USER = 2**32 - 2
LEAST_SIZE = 16 * MIB
# Of all an instance's disks together. It bounds what the host can make the service do.
MOST_SIZE = 8 << 40


def drive_size(size: int) -> int:
    """The file or device on which an order makes a disk of this size."""
    return encryption.HEADER_SIZE + fresh.stored_size(size)


def new_keys(settings: Settings, given: Given, known: Secrets) -> dict[str, bytes]:
    """One for each disk that the enclave could format, and that has none yet."""
    disks = [disk for disk in settings.disks() if disk.is_fresh and disk.is_writable]
    if not disks:
        raise Error(f"--format: {settings.path} has no fresh disk that it may write to")
    if odd := [disk.at for disk in disks if disk.data_offset != encryption.HEADER_SIZE]:
        raise Error(f"--format: the disk at {odd[0]} is signed with an `offset` of its own")
    # Better now than at the first start.
    for program in ("cryptsetup", "mke2fs"):
        find_program(program)
    taken = {*known.disk_keys, *(os.path.normpath(at) for at, _ in given)}
    return {disk.at: secrets.token_bytes(64) for disk in disks if disk.at not in taken}


def order(database: Database, instance: str, place: str) -> None:
    database.run("INSERT INTO formats VALUES (?, ?) ON CONFLICT DO NOTHING", instance, place)


def withdraw(database: Database, instance: str, place: str) -> None:
    database.run("DELETE FROM formats WHERE instance = ? AND place = ?", instance, place)


def due(database: Database, instance: str) -> list[str]:
    rows = database.rows("SELECT place FROM formats WHERE instance = ? ORDER BY place", instance)
    return [place for (place,) in rows]


def file_system(size: int) -> tuple[bytes, bytes]:
    """The pool and the pieces of an empty ext4. Its many copies of one block share their bytes."""
    pool, sources, pieces = bytearray(), dict[bytes, int](), []
    with memory_file() as file:
        file.truncate(size)
        ext4.make_file_system(path_of(file), size, may_leave_holes=True, owner=NO_USER)
        for start, length in data_ranges(file.fileno(), 0, size):
            for offset in range(start, start + length, ext4.BLOCK_SIZE):
                if block := os.pread(file.fileno(), ext4.BLOCK_SIZE, offset).rstrip(b"\0"):
                    if sources.setdefault(block, len(pool)) == len(pool):
                        pool += block
                    pieces.append(PIECE.pack(offset, sources[block], len(block)))
    return bytes(pool), b"".join(pieces[1:] + pieces[:1])


def make_order(key: bytes, size: int) -> bytes:
    """Each has a volume key of its own."""
    with memory_file() as file:
        file.truncate(drive_size(size))
        volume_key = encryption.write_header(path_of(file), key, encryption.Kind.FRESH)
        header = os.pread(file.fileno(), HEADER_IN_USE, 0)
    pool, pieces = file_system(size)
    start = ORDER.pack(volume_key, size // ext4.BLOCK_SIZE, len(header), len(pool))
    return start + header + pool + pieces


def make_orders(keys: dict[str, bytes], drive_sizes: dict[str, int]) -> dict[str, bytes]:
    """For the places in `drive_sizes`. Each disk is as large as its drive allows."""
    sizes = {
        at: fresh.largest_size(room - encryption.HEADER_SIZE) for at, room in drive_sizes.items()
    }
    for at, size in sizes.items():
        if size < LEAST_SIZE:
            raise Refusal(
                Reason.REFUSED,
                f"the drive for {at} has {format_size(drive_sizes[at])}, and a fresh disk takes "
                f"at least {ext4.round_up(drive_size(LEAST_SIZE), MIB) // MIB} MiB",
            )
    if sum(sizes.values()) > MOST_SIZE:
        raise Refusal(
            Reason.REFUSED,
            f"its blank disks hold over {format_size(MOST_SIZE)}; "
            "make such with `rkt-io image create`",
        )
    return {at: make_order(keys[at], size) for at, size in sizes.items()}
