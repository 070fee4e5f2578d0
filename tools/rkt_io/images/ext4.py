# SPDX-License-Identifier: GPL-2.0
"""Works out how large an ext4 file system must be, and makes an empty one with mke2fs."""

import os
from pathlib import Path

from ..host import MIB, Argument, run_tool
from .tree import Node, inodes

BLOCK_SIZE = 4096
INODE_SIZE = 256
BYTES_PER_INODE = 16384
# A symbolic link's target fits into its inode up to this length. A longer one takes a block.
MAX_INLINE_LINK = 59
MIN_JOURNAL, MAX_JOURNAL = 4 * MIB, 256 * MIB
# Spelled out, so that an image does not depend on the host's mke2fs.conf.
FEATURES = (
    "none,has_journal,ext_attr,resize_inode,dir_index,filetype,extent,64bit,flex_bg,sparse_super,"
    "large_file,huge_file,dir_nlink,extra_isize,metadata_csum"
)
# Makes e2fsprogs write the zeroes that it relies on, where it would leave a hole. With XTS we do
# not encrypt holes, so one would decrypt to noise.
NO_HOLES = {"UNIX_IO_NOZEROOUT": "1"}


def round_up(size: int, unit: int) -> int:
    return size + -size % unit


def _size_of(node: Node) -> int:
    """An upper estimate of the blocks that a file takes, in bytes."""
    size = BLOCK_SIZE * (bool(node.xattrs) + (len(os.fsencode(node.target)) > MAX_INLINE_LINK))
    if node.content:
        size += round_up(node.content.stored_size, BLOCK_SIZE)
        # Each piece between two holes may start and end within a block, and needs an extent.
        size += node.content.stored_size // 16 * (node.content.stored_size < node.content.size)
    elif node.is_folder:
        # The blocks of an indexed folder may be only half full.
        entries = sum(12 + len(os.fsencode(name)) for name in node.children)
        size += round_up(2 * entries + 1, BLOCK_SIZE)
    return size


def inode_count(top: Node) -> int:
    """Inodes for the tree, and a quarter more for files to come."""
    return len(inodes(top)) * 5 // 4 + 256


def least_size(top: Node) -> int:
    """The size of the smallest file system that is sure to hold the tree."""
    size = sum(map(_size_of, inodes(top))) + inode_count(top) * INODE_SIZE + MIN_JOURNAL + 2 * MIB
    # Inodes and the journal take 1/64 each, and Linux holds back up to 2%.
    return round_up(size * 107 // 100, MIB)


def make_file_system(
    file: Path,
    size: int,
    least_inodes: int = 0,
    *,
    folder: Path | None = None,
    may_leave_holes: bool = False,
    owner: int = 0,
) -> None:
    """Format a file that is still all holes. With `folder`, mke2fs copies its files in."""
    journal = min(max(size // 64, MIN_JOURNAL), MAX_JOURNAL)
    filling: tuple[Argument, ...] = ("-d", folder) if folder else ()
    run_tool(
        *("mke2fs", "-q", "-F", "-t", "ext4", "-T", "default", "-O", FEATURES, "-m", "0"),
        *("-b", str(BLOCK_SIZE), "-I", str(INODE_SIZE), "-J", f"size={journal // MIB}"),
        *("-N", str(min(max(size // BYTES_PER_INODE, least_inodes), 1 << 31))),
        *("-E", f"root_owner={owner}:{owner},nodiscard,lazy_itable_init=1", *filling),
        *(file.absolute(), str(size // BLOCK_SIZE)),
        variables=None if may_leave_holes else NO_HOLES,
    )
