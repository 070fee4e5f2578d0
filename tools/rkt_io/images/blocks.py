# SPDX-License-Identifier: GPL-2.0
"""Moves an image's plaintext blocks out of it and into a new one, by way of the agent."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from .agent import Disk, Order, agent
from .existing import Image
from .ext4 import BLOCK_SIZE, round_up
from .files import NewFile, blaming, data_ranges
from .protection import fresh
from .stream import CHUNK, read_chunks

# Each has an offset, and at most MAX_CHUNK bytes.
Chunks = Iterable[tuple[int, bytes]]


def chunks_of_file(fd: int, size: int) -> Chunks:
    for offset, wanted in data_ranges(fd, 0, size):
        yield offset, os.pread(fd, wanted, offset)


class _ReaderEnded(Exception):
    """Not an EOFError, which the agent that takes the chunks would be blamed for."""


@dataclass
class Reader:
    """An image that the agent has open."""

    size: int
    _requests: IO[bytes]
    _replies: IO[bytes]

    def chunks(self, offset: int, size: int) -> Chunks:
        """The blocks of this range that are not all zeros."""
        try:
            self._requests.write(CHUNK.pack(offset, size))
            self._requests.flush()
            yield from read_chunks(self._replies)
        except (BrokenPipeError, EOFError):
            raise _ReaderEnded from None


@contextlib.contextmanager
def reading(image: Image, disk: Disk, skips: bool = False) -> Iterator[Reader]:
    """With `skips`, a sector whose integrity tag fails is taken for zeros."""
    has_tags = bool(image.header and image.header.has_sector_tags)
    words = ("dump", "skip" if skips else "tags" * has_tags)
    with agent(disk, *words, raw=True) as (requests, replies):
        if len(start := replies.read(CHUNK.size)) < CHUNK.size:
            raise EOFError
        try:
            yield Reader(CHUNK.unpack(start)[1], requests, replies)
        except _ReaderEnded:
            raise EOFError from None


def _send(stream: IO[bytes], chunks: Chunks) -> None:
    for offset, data in chunks:
        whole = data.ljust(round_up(len(data), BLOCK_SIZE), b"\0")
        stream.write(CHUNK.pack(offset, len(whole)) + whole)
    stream.write(CHUNK.pack(0, 0))


def write_blocks(disk: Disk, chunks: Chunks, order: Order | None = None) -> None:
    """The chunks must start on a block."""
    with agent(disk, "load", writable=True, raw=True, order=order) as (stream, _):
        _send(stream, chunks)


def make_fresh(new: NewFile, header_size: int, volume_key: bytes, size: int, data: Chunks) -> None:
    """Put a fresh disk with these contents behind the header that the file has."""
    with blaming(new.destination):
        os.ftruncate(new.fd, header_size + fresh.stored_size(size))
    order = Order(f"format {size // BLOCK_SIZE}", volume_key, header_size)
    with new.lent() as path:
        write_blocks(Disk(path, str(new.destination)), data, order)
