# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image convert`: copies an image's blocks into a new, encrypted one.

The old image is only read, and the new one gets its name when it is complete. The plaintext passes
from one enclave to another through pipes.
"""

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from ..host import MIB, Error
from ..values import format_size
from .agent import Damaged, Disk
from .blocks import Chunks, Reader, make_fresh, reading, write_blocks
from .check import check
from .existing import Image, with_recovery
from .ext4 import BLOCK_SIZE, round_up
from .files import NewFile, blaming, data_ranges, refuse_existing
from .progress import Progress, Step
from .protection import encryption, keys
from .protection.encryption import Kind

# The agent is asked for so much at once.
STRIDE = 64 * MIB
# The size of a block, as a power of two in KiB, and the magic.
EXT4_SUPERBLOCK = struct.Struct("<1048xI28x2s")
# The magic, and the size of a sector.
XFS_SUPERBLOCK = struct.Struct(">4s98xH")


def _check_units(reader: Reader, name: str) -> None:
    """Linux cannot mount a file system whose units are smaller than the disk's sectors."""
    start = b"".join(data for _, data in reader.chunks(0, min(BLOCK_SIZE, reader.size)))
    log_kib, ext4_magic = EXT4_SUPERBLOCK.unpack_from(start.ljust(BLOCK_SIZE))
    xfs_magic, unit = XFS_SUPERBLOCK.unpack_from(start.ljust(BLOCK_SIZE))
    if xfs_magic != b"XFSB":
        unit = 1024 << log_kib % 8 if ext4_magic == b"\x53\xef" else BLOCK_SIZE
    if unit < BLOCK_SIZE:
        raise Error(
            f"the file system in {name} works in units of {unit} bytes, and the new image needs "
            f"{BLOCK_SIZE}; copy its files into a new image instead"
        )


def _written_ranges(image: Image, disk: Disk, size: int) -> Iterator[tuple[int, int]]:
    """A hole in a file without tags was never written, and would decrypt to noise."""
    if not image.header or image.header.integrity or disk.tree:
        yield from ((offset, min(STRIDE, size - offset)) for offset in range(0, size, STRIDE))
        return
    start, end = image.header.size, 0
    with disk.path.open("rb") as file:
        for offset, length in data_ranges(file.fileno(), start, start + size):
            first = max(end, (offset - start) // BLOCK_SIZE * BLOCK_SIZE)
            end = min(round_up(offset - start + length, BLOCK_SIZE), size)
            if first < end:
                yield first, end - first


def _zeros(start: int, end: int) -> Chunks:
    return ((offset, bytes(min(MIB, end - offset))) for offset in range(start, end, MIB))


def _contents(image: Image, disk: Disk, reader: Reader, with_zeros: bool, step: Step) -> Chunks:
    for start, size in _written_ranges(image, disk, reader.size):
        end = start + size
        for offset, data in reader.chunks(start, size):
            yield from _zeros(start, offset) if with_zeros else ()
            yield offset, data
            start = offset + len(data)
        yield from _zeros(start, end) if with_zeros else ()
        step.done = end


def _copy(
    image: Image, disk: Disk, new: NewFile, kind: Kind, key: bytes, step: Step, skips: bool = False
) -> int:
    os.ftruncate(new.fd, 0)
    with reading(image, disk, skips) as reader:
        _check_units(reader, disk.name)
        size = step.total = round_up(reader.size, BLOCK_SIZE)
        chunks = _contents(image, disk, reader, kind == Kind.XTS, step)
        with blaming(new.destination):
            os.ftruncate(new.fd, encryption.HEADER_SIZE + size)
        volume_key = encryption.write_header(new.path, key, kind)
        if kind == Kind.FRESH:
            make_fresh(new, encryption.HEADER_SIZE, volume_key, size, chunks)
        else:
            with new.lent() as path:
                target = Disk(path, str(new.destination), key, encryption.SLOW_KDF_MEMORY)
                write_blocks(target, chunks)
        return size


def _copy_used(image: Image, disk: Disk, new: NewFile, kind: Kind, key: bytes, step: Step) -> int:
    """A sector that was never written has no valid tag, unless the disk was wiped."""
    try:
        return _copy(image, disk, new, kind, key, step)
    except Damaged:
        if not image.header or not image.header.has_sector_tags:
            raise
    # It fails if the file system needs any of them.
    check(image, disk, False, Progress(quiet=True))
    return _copy(image, disk, new, kind, key, step, skips=True)


def convert(
    image: Image, disk: Disk, output: Path, kind: Kind, key_file: Path | None, progress: Progress
) -> None:
    """Without `key_file`, the key of an encrypted image opens the new one too."""
    refuse_existing(output, "choose another name")
    with contextlib.ExitStack() as stack:
        new = stack.enter_context(NewFile(output))
        key, new_key = disk.key, None
        if key_file or key is None:
            key, new_key = keys.obtain(output, key_file, "--new-key-file", stack)
        with progress.step("converting") as step:
            size = with_recovery(
                disk, progress, lambda each: _copy_used(image, each, new, kind, key, step)
            )
        keys.publish_with_key(new, new_key)
    progress.say(f"{output}: {encryption.describe_size(kind, size)}")
    if new_key:
        progress.say(f"{new_key.destination}: its new key, without which it cannot be read")
    progress.say(f"{image.path} is unchanged, and takes {format_size(image.allocated)}")
