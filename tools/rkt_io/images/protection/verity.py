# SPDX-License-Identifier: GPL-2.0
"""Makes and finds the hash tree of a read-only image, for dm-verity.

The tree lies in the image's own file, behind the data. It hashes every block, and then those
hashes, up to one root hash. Whoever knows the root hash can detect any change to the image.
"""

import contextlib
import hashlib
import os
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from ...host import Error, read_text, run_tool
from ...values import parse_size
from ..ext4 import BLOCK_SIZE, round_up

MAGIC = b"verity\0\0"
# The tree's header: magic, algorithm, the sizes of data and hash blocks, the number of data blocks,
# and the salt with its size.
SUPERBLOCK = struct.Struct("<8s24x32sIIQH6x256s")
# The number of blocks, their size as a power of two in KiB, and the magic.
EXT4_SUPERBLOCK = struct.Struct("<1028xI16xI28x2s")
# The magic, the size of a block, and the number of blocks.
XFS_SUPERBLOCK = struct.Struct(">4sIQ")
# An encrypted image hides the size of its file system, so the tree's offset is noted after these
# words in the LUKS2 header's subsystem field. src/enclave/init/disks/verity.c reads it.
OFFSET_NOTE = "verity-offset="
LUKS2_SUBSYSTEM = slice(208, 256)
ROOT_HASH = re.compile(r"([0-9a-f]{64}){1,2}", re.IGNORECASE)


@dataclass(frozen=True)
class Tree:
    root_hash: str
    # Where in the image the tree's header is, in bytes.
    offset: int


def _tree_blocks(data_blocks: int, hashes_in_block: int) -> int:
    above = -(-data_blocks // hashes_in_block)
    return above + _tree_blocks(above, hashes_in_block) if data_blocks > 1 else 0


def data_size(size: int, block_size: int = BLOCK_SIZE) -> int:
    """The most data that fits into `size` bytes together with its SHA-256 tree."""
    blocks, fits = size // block_size, 0
    for bit in reversed(range(blocks.bit_length())):
        more = fits + (1 << bit)
        if more + _tree_blocks(more, block_size // 32) < blocks:
            fits = more
    return fits * block_size


def image_size(wanted: int) -> int:
    """The size of an image with this much data and its tree."""
    blocks = -(-wanted // BLOCK_SIZE)
    return (blocks + 1 + _tree_blocks(blocks, BLOCK_SIZE // 32)) * BLOCK_SIZE


def _read_tree(fd: int, offset: int) -> Tree | None:
    """The tree at this offset, with the hash of its top block, or None if there is none."""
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
    offset = round_up(image.stat().st_size, BLOCK_SIZE)
    os.truncate(image, offset)
    path = image.absolute()
    report = run_tool("veritysetup", "format", f"--hash-offset={offset}", *options, path, path)
    with image.open("rb") as file:
        tree = _read_tree(file.fileno(), offset)
    if not tree or tree.root_hash not in report:
        raise Error(f"veritysetup did not make the expected hash tree in {image}")
    return tree


def hash_file_of(image: Path) -> Path:
    return Path(f"{image}.roothash")


def _read_value(path: Path) -> str:
    """The file's one line that is neither empty nor a comment, as the loader finds it."""
    lines = (line.lstrip("\ufeff").strip() for line in re.split(r"[\r\n]", read_text(path)))
    values = [line for line in lines if line and not line.startswith("#")]
    if len(values) != 1:
        raise Error(
            f"{path} " + ("has several lines; leave only the value" if values else "is empty")
        )
    return values[0]


def read_root_hash(value: str) -> str:
    """From the hash itself, or from the name of a file that holds it."""
    form = "a root hash of 64 or 128 hexadecimal digits"
    if ROOT_HASH.fullmatch(value.strip()):
        return value.strip().lower()
    if not os.path.exists(value):
        raise Error(f"--verity {value}: expected {form}, or a file that holds one")
    if not ROOT_HASH.fullmatch(root_hash := _read_value(Path(value))):
        raise Error(f"{value}: expected only {form} in it")
    return root_hash.lower()


def find_tree(image: Path, offset: int = 0) -> Tree | None:
    """Look for a tree at this offset, and at those that rkt-io-run tries.

    The root hash in the result comes from the image itself, so it proves nothing.
    """
    offsets = [offset]
    with contextlib.suppress(OSError, Error):
        offsets.append(parse_size(_read_value(Path(f"{image}.hashoffset"))))
    with image.open("rb") as file:
        start = file.read(EXT4_SUPERBLOCK.size).ljust(EXT4_SUPERBLOCK.size)
        blocks, log_kib, magic = EXT4_SUPERBLOCK.unpack(start)
        size = file.seek(0, os.SEEK_END)
        if magic == b"\x53\xef" and not start.startswith(b"LUKS"):
            offsets.append(blocks << (10 + log_kib % 8))
        else:
            xfs_magic, block_size, blocks = XFS_SUPERBLOCK.unpack_from(start)
            if xfs_magic == b"XFSB":
                offsets.append(blocks * block_size)
            if note := re.match(OFFSET_NOTE.encode() + rb"(\d+)", start[LUKS2_SUBSYSTEM]):
                offsets.append(int(note[1]))
            offsets += [data_size(size, block_size) for block_size in (4096, 2048, 1024, 512)]
        trees = (_read_tree(file.fileno(), offset) for offset in offsets if 0 < offset < size)
        return next(filter(None, trees), None)
