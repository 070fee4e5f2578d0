# SPDX-License-Identifier: GPL-2.0
"""Hash trees for dm-verity, in the image's own file behind its data."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .host import Error, run_tool

BLOCK_SIZE = 4096
MAGIC = b"verity\0\0"


@dataclass(frozen=True)
class Tree:
    root_hash: str
    # Of veritysetup's superblock, in bytes.
    offset: int


def append_tree(image: Path, *options: str) -> Tree:
    """Protect all that the file holds, be it plain or LUKS. `options` go to veritysetup."""
    offset = -(-image.stat().st_size // BLOCK_SIZE) * BLOCK_SIZE
    os.truncate(image, offset)
    path = image.absolute()
    report = run_tool("veritysetup", "format", f"--hash-offset={offset}", *options, path, path)
    # The label is translated, but only the last line holds nothing else.
    found = re.search(r"\s([0-9a-f]{40,})\s*\Z", report)
    if not found:
        raise Error(f"veritysetup printed no root hash for {image}")
    return Tree(found[1], offset)


def _tree_blocks(data_blocks: int, hashes_in_block: int) -> int:
    above = -(-data_blocks // hashes_in_block)
    return above + _tree_blocks(above, hashes_in_block) if data_blocks > 1 else 0


def find_tree(image: Path, data_size: int | None = None) -> int | None:
    """The offset of a SHA-256 tree that follows `data_size` bytes, or that ends with the file."""
    with image.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        offsets = [data_size] if data_size else []
        for block_size in (4096, 2048, 1024, 512):
            blocks, fits = size // block_size, 0
            for bit in reversed(range(blocks.bit_length())):
                more = fits + (1 << bit)
                if more + _tree_blocks(more, block_size // 32) < blocks:
                    fits = more
            offsets.append(fits * block_size)
        for offset in offsets:
            if os.pread(file.fileno(), len(MAGIC), offset) == MAGIC:
                return offset
    return None
