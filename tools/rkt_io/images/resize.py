# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image resize`: grows or shrinks an image and its file system.

To grow one, the enclave's Linux mounts it, so the journal makes that safe to interrupt. Only
resize2fs can shrink one, and it must not be interrupted, so it works on a copy that then takes the
image's place.
"""

import os
import re
from pathlib import Path
from typing import IO

from ..host import MIB, Error, available_memory, run_tool
from ..values import format_size
from .agent import Disk, agent, usage
from .blocks import chunks_of_file, make_fresh, reading, write_blocks
from .existing import Image
from .ext4 import BLOCK_SIZE, NO_HOLES, round_up
from .files import NewFile, blaming, copy_data, data_ranges, memory_file, path_of, write_at
from .progress import Progress
from .protection import fresh
from .protection.encryption import Header, Kind, describe_size, read_volume_key
from .protection.xts import Volume
from .sharing import locked

XTS_NAMES = ("aes-xts-plain64", "capi:xts(aes)-plain64")


def _too_small(image: Image, size: int, least: int) -> Error:
    return Error(
        f"{format_size(size)} is too small for what {image.path} holds; "
        f"it needs {round_up(least, MIB) // MIB}M or more"
    )


def _overhead(image: Image) -> int:
    """The part of its stated size that the file system does not get."""
    return image.header.size if image.header and not image.header.is_fresh else 0


def _need_memory(image: Image, size: int) -> None:
    if size > (available := available_memory()):
        raise Error(
            f"shrinking {image.path} takes {format_size(size)} of memory, "
            f"and {format_size(available)} is free"
        )


def _shrink_file_system(image: Image, plain: Path, size: int, progress: Progress) -> None:
    header_size = _overhead(image)
    with progress.step("shrinking the file system"):
        # Status 1 says that it has made repairs which need no decision.
        try:
            run_tool("e2fsck", "-f", "-p", plain, variables=NO_HOLES, statuses=(0, 1))
        except Error as error:
            raise Error(
                f"{image.path} needs `rkt-io image check --repair` first ({error})"
            ) from None
        facts = run_tool("dumpe2fs", "-h", plain) + run_tool("resize2fs", "-P", plain)
        numbers = re.findall(r"^(?:Block size|Estimated minimum size.*): +(\d+)$", facts, re.M)
        block_size, least_blocks = map(int, numbers)
        if size < (least := header_size + least_blocks * block_size):
            raise _too_small(image, size, least)
        run_tool("resize2fs", plain, f"{(size - header_size) >> 10}K", variables=NO_HOLES)
        run_tool("e2fsck", "-f", "-n", plain)


def _shrink_encrypted(
    image: Image,
    header: Header,
    key: bytes,
    old: IO[bytes],
    new: NewFile,
    size: int,
    progress: Progress,
) -> None:
    """Decrypt into memory, shrink there, and encrypt into `new`. No plaintext reaches a disk."""
    volume_key = read_volume_key(image.path, key)
    if header.cipher not in XTS_NAMES or len(volume_key) not in (32, 64):
        raise Error(f"{image.path} is encrypted with {header.cipher}, and can only be grown")
    stored = sum(each for _, each in data_ranges(old.fileno(), header.size, image.size))
    _need_memory(image, stored)
    with memory_file() as plain:
        plain.truncate(image.size - header.size)
        with progress.step("decrypting into memory", stored) as step:
            volume = Volume(old.fileno(), header.size, volume_key, header.sector_size)
            volume.decrypt_to(plain.fileno(), image.size - header.size, step.advance)
        _shrink_file_system(image, path_of(plain), size, progress)
        with progress.step("encrypting") as step:
            copy_data(old.fileno(), new.fd, header.size, step.advance)
            volume = Volume(new.fd, header.size, volume_key, header.sector_size)
            volume.encrypt_from(plain.fileno(), size - header.size, step.advance)


def _shrink_fresh(
    image: Image,
    header: Header,
    disk: Disk,
    old: IO[bytes],
    new: NewFile,
    size: int,
    progress: Progress,
) -> None:
    """Likewise. The new disk keeps the header, and so all keys."""
    assert disk.key is not None
    _need_memory(image, min(image.allocated, image.stated_size))
    with memory_file() as plain:
        with progress.step("decrypting into memory") as step, reading(image, disk) as reader:
            plain.truncate(reader.size)
            for offset, data in reader.chunks(0, reader.size):
                write_at(plain.fileno(), data, offset)
                step.advance(len(data))
        _shrink_file_system(image, path_of(plain), size, progress)
        with progress.step("encrypting") as step:
            copy_data(old.fileno(), new.fd, header.size, step.advance)
            volume_key = read_volume_key(image.path, disk.key)
            make_fresh(new, header.size, volume_key, size, chunks_of_file(plain.fileno(), size))


def _shrink(image: Image, disk: Disk, old: IO[bytes], size: int, progress: Progress) -> None:
    if os.fstat(old.fileno()).st_nlink > 1:
        raise Error(f"{image.path} has further hard links, which shrinking would part it from")
    with NewFile(image.path.resolve()) as new, blaming(image.path):
        new.inherit_access()
        if header := image.fresh_header:
            _shrink_fresh(image, header, disk, old, new, size, progress)
        elif image.header and disk.key is not None:
            _shrink_encrypted(image, image.header, disk.key, old, new, size, progress)
        else:
            os.ftruncate(new.fd, image.size)
            with progress.step("copying") as step:
                copy_data(old.fileno(), new.fd, image.size, step.advance)
            _shrink_file_system(image, new.path, size, progress)
        os.ftruncate(new.fd, _file_size(image, size))
        new.publish(replace=True)


def _file_size(image: Image, size: int) -> int:
    header = image.fresh_header
    return header.size + fresh.stored_size(size) if header else size


def _grow_file(image: Image, file: IO[bytes], size: int) -> None:
    with blaming(image.path):
        file.truncate(size)
        os.fsync(file.fileno())


def resize(image: Image, disk: Disk, size: int, progress: Progress) -> None:
    """`size` is that of a fresh disk, or else of the whole file, with any LUKS header."""
    size, old_size = size - size % BLOCK_SIZE, image.stated_size
    if not image.path.is_file():
        if size != old_size:
            raise Error(f"{image.path} is a device; +0 makes its file system fill it")
        if header := image.fresh_header:
            size = fresh.largest_size(image.size - header.size)
    if image.header and image.header.has_sector_tags:
        raise Error(
            f"{image.path} has integrity tags, and cannot be resized; "
            "`rkt-io image convert` makes a fresh disk of it, which can"
        )
    # This tries the key, and replays the journal.
    before = usage(disk, writable=True)
    if before.type != "ext4":
        raise Error(f"{image.path} holds {before.type}; only ext4 can be resized")
    if size < (used := before.used_size + _overhead(image)):
        raise _too_small(image, size, used)
    is_shrunk = size < old_size
    if is_shrunk or _file_size(image, size) > image.size:
        # The agent must be able to read a fresh disk meanwhile.
        with locked(image.path, writable=not (is_shrunk and image.fresh_header)) as file:
            if os.fstat(file.fileno()).st_size != image.size:
                raise Error(f"{image.path} has just been resized by another command")
            if is_shrunk:
                _shrink(image, disk, file, size, progress)
            else:
                _grow_file(image, file, _file_size(image, size))
    if not is_shrunk:
        with progress.step("growing the file system"):
            if order := image.order(disk, f"grow {size // BLOCK_SIZE}"):
                write_blocks(disk, (), order)
            with agent(disk, "grow", writable=True):
                pass
    shown = describe_size(Kind.FRESH, size) if image.fresh_header else format_size(size)
    progress.say(f"{image.path}: {shown}, {format_size(usage(disk).free_size)} free")
