# SPDX-License-Identifier: GPL-2.0
"""Hash trees for dm-verity, in the image's own file behind its data."""

import contextlib
import hashlib
import os
import struct
from dataclasses import dataclass
from pathlib import Path

from .host import Error, run_tool

BLOCK_SIZE = 4096
MAGIC = b"verity\0\0"
# Magic, algorithm, the sizes of data and hash blocks, the number of data blocks, and the salt.
SUPERBLOCK = struct.Struct("<8s24x32sIIQH6x256s")
# The number of blocks, their size as a power of two in KiB, and the magic.
EXT4_SUPERBLOCK = struct.Struct("<1028xI16xI28x2s")


@dataclass(frozen=True)
class Tree:
    root_hash: str
    # Of veritysetup's superblock, in bytes.
    offset: int


def _tree_blocks(data_blocks: int, hashes_in_block: int) -> int:
    above = -(-data_blocks // hashes_in_block)
    return above + _tree_blocks(above, hashes_in_block) if data_blocks > 1 else 0


def data_size(size: int, block_size: int = BLOCK_SIZE) -> int:
    """The most that fits in `size` together with its SHA-256 tree."""
    blocks, fits = size // block_size, 0
    for bit in reversed(range(blocks.bit_length())):
        more = fits + (1 << bit)
        if more + _tree_blocks(more, block_size // 32) < blocks:
            fits = more
    return fits * block_size


def image_size(wanted: int) -> int:
    """Of so much data and its tree."""
    blocks = -(-wanted // BLOCK_SIZE)
    return (blocks + 1 + _tree_blocks(blocks, BLOCK_SIZE // 32)) * BLOCK_SIZE


def _read_tree(fd: int, offset: int) -> Tree | None:
    start = os.pread(fd, SUPERBLOCK.size, offset).ljust(SUPERBLOCK.size)
    magic, name, data_block, hash_block, blocks, salt_size, salt = SUPERBLOCK.unpack(start)
    algorithm = name.rstrip(b"\0").decode(errors="replace")
    if magic != MAGIC or blocks * data_block > offset or not 512 <= hash_block <= BLOCK_SIZE:
        return None
    if algorithm not in ("sha256", "sha512"):
        return None
    top = os.pread(fd, hash_block, (offset // hash_block + 1) * hash_block)
    return Tree(hashlib.new(algorithm, salt[:salt_size] + top).hexdigest(), offset)


def append_tree(image: Path, *options: str) -> Tree:
    """Protect all that the file holds, be it plain or LUKS. `options` go to veritysetup."""
    offset = -(-image.stat().st_size // BLOCK_SIZE) * BLOCK_SIZE
    os.truncate(image, offset)
    path = image.absolute()
    report = run_tool("veritysetup", "format", f"--hash-offset={offset}", *options, path, path)
    with image.open("rb") as file:
        tree = _read_tree(file.fileno(), offset)
    if not tree or tree.root_hash not in report:
        raise Error(f"veritysetup did not make the expected hash tree in {image}")
    return tree


def find_tree(image: Path) -> Tree | None:
    """Looks where rkt-io-run does. The root hash is what the file says, so it proves nothing."""
    offsets = []
    with contextlib.suppress(OSError, ValueError):
        offsets.append(int(Path(f"{image}.hashoffset").read_text()))
    with image.open("rb") as file:
        start = file.read(EXT4_SUPERBLOCK.size).ljust(EXT4_SUPERBLOCK.size)
        blocks, log_kib, magic = EXT4_SUPERBLOCK.unpack(start)
        size = file.seek(0, os.SEEK_END)
        if magic == b"\x53\xef" and not start.startswith(b"LUKS"):
            offsets.append(blocks << (10 + log_kib % 8))
        else:
            offsets += [data_size(size, block_size) for block_size in (4096, 2048, 1024, 512)]
        trees = (_read_tree(file.fileno(), offset) for offset in offsets if 0 < offset < size)
        return next(filter(None, trees), None)
