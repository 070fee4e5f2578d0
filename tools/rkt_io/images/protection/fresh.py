# SPDX-License-Identifier: GPL-2.0
"""What the tools must know of a fresh disk's layout. The enclave's kernel does all the rest.

docs/reference/fresh-format.md is the specification.
"""

import struct
from pathlib import Path

from ...host import Error
from ..ext4 import BLOCK_SIZE
from ..files import blaming

# No kernel has such a cipher, so stock cryptsetup cannot map the disk.
CIPHER = "rktio-fresh"
# Without this, `cryptsetup reencrypt` would change the header first, and only then fail to map it.
INTEGRITY = {"type": "aead", "journal_encryption": "none", "journal_integrity": "none"}
SUBSYSTEM = "rkt-io-fresh"
MAGIC = b"rktfresh"
# The part of a superblock that is in the clear: magic, version, and the disk's size in blocks.
SUPERBLOCK = struct.Struct("<8sQQ")
SUPERBLOCK_PLACES = (0, 128)
FIRST_GROUP_PLACE = 2304
GROUP_BLOCKS = 16384
GROUP_NODE_PLACES = 288
GROUP_PLACES = GROUP_NODE_PLACES + 2 * GROUP_BLOCKS
MAX_SIZE = BLOCK_SIZE << 35


def stored_size(size: int) -> int:
    """The bytes behind the LUKS header that a disk of this size may come to take."""
    if size > MAX_SIZE:
        raise Error("a fresh disk holds at most 128 TiB")
    groups, last = divmod(size // BLOCK_SIZE - 1, GROUP_BLOCKS)
    start = FIRST_GROUP_PLACE + groups * GROUP_PLACES
    return (start + GROUP_NODE_PLACES + GROUP_BLOCKS + last + 1) * BLOCK_SIZE


def largest_size(room: int) -> int:
    """The largest disk that fits into so many bytes behind the header."""
    groups, rest = divmod(room // BLOCK_SIZE - FIRST_GROUP_PLACE, GROUP_PLACES)
    blocks = groups * GROUP_BLOCKS + max(rest - GROUP_NODE_PLACES - GROUP_BLOCKS, 0)
    return min(max(blocks, 0) * BLOCK_SIZE, MAX_SIZE)


def claimed_size(image: Path, header_size: int) -> int:
    """The disk's size as its superblocks give it, unchecked, or 0 if they are gone."""
    sizes = [0]
    with blaming(image), image.open("rb") as file:
        for place in SUPERBLOCK_PLACES:
            file.seek(header_size + place * BLOCK_SIZE)
            magic, _, blocks = SUPERBLOCK.unpack(file.read(SUPERBLOCK.size).ljust(SUPERBLOCK.size))
            sizes += [blocks * BLOCK_SIZE] * (magic == MAGIC)
        return min(max(sizes), largest_size(file.seek(0, 2) - header_size))
