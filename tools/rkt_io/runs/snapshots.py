# SPDX-License-Identifier: GPL-2.0
"""Receives the copy of a running enclave's disk. src/loader/named/snapshots.c sends it."""

import ctypes
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from ..host import Error
from ..images.files import CHUNK_SIZE, NewFile, blaming, data_ranges, write_at

HEADER = struct.Struct("<3Q")
START, BYTES, ZEROES, DONE, FAILED = range(1, 6)
# FALLOC_FL_KEEP_SIZE and FALLOC_FL_PUNCH_HOLE.
PUNCH_HOLE = 3


@dataclass
class Taken:
    """Where the disk is mounted, and what its copy has cost."""

    place: str
    passes: int
    held_ns: int


def _read(stream: IO[bytes], size: int, name: str) -> bytes:
    try:
        data = stream.read(size)
    except ConnectionError:
        data = b""
    if len(data) < size:
        raise Error(f"{name} has ended or hung up before its snapshot was complete")
    return data


def _zero(fd: int, offset: int, size: int) -> None:
    if ctypes.CDLL(None).fallocate(fd, PUNCH_HOLE, ctypes.c_int64(offset), ctypes.c_int64(size)):
        for start, wanted in data_ranges(fd, offset, offset + size):
            write_at(fd, bytes(wanted), start)


def receive(stream: IO[bytes], name: str, new: NewFile, advance: Callable[[int], None]) -> Taken:
    """`name` is the run's, which has accepted the request."""
    place = ""
    while True:
        kind, first, size = HEADER.unpack(_read(stream, HEADER.size, name))
        with blaming(new.destination):
            if kind == START:
                place = os.fsdecode(_read(stream, size, name))
                os.ftruncate(new.fd, first)
            elif kind == BYTES:
                for offset in range(first, first + size, CHUNK_SIZE):
                    wanted = min(CHUNK_SIZE, first + size - offset)
                    write_at(new.fd, _read(stream, wanted, name), offset)
                advance(size)
            elif kind == ZEROES:
                _zero(new.fd, first, size)
            elif kind == DONE:
                return Taken(place, first, size)
            elif kind == FAILED:
                raise Error(f"{name}: {os.fsdecode(_read(stream, size, name))}")
            else:
                raise Error(f"{name} is of another release of rkt-io")
