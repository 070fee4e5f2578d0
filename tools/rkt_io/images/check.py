# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image check`: looks for damage in an image, or repairs it.

The host's e2fsck and xfs_repair are sent into an enclave, where the image can be unlocked without
root. tools/image-agent/check.c runs them there.
"""

import contextlib
import os

from ..host import Error, available_memory, find_program, printable, run_tool
from .agent import Damaged, Disk, Unclean, agent
from .existing import Image, with_recovery
from .progress import Progress
from .sharing import locked
from .sources.programs import Programs
from .stream import write_tree
from .tree import Node, Tree

# For the checker's enclave, enough for many terabytes of disk. Memory that it does not touch costs
# the host nothing.
MOST_MEMORY = 16 << 30


def _tools() -> Node:
    """The host's checkers with their libraries, as a tree of files for the agent."""
    tree = Tree()
    programs = Programs(tree)
    programs.add(str(find_program("e2fsck")))
    # The agent says so if it needs this one.
    with contextlib.suppress(Error):
        programs.add(str(find_program("xfs_repair")))
    programs.finish()
    return tree.root


def _verify_blocks(disk: Disk, progress: Progress) -> None:
    """Check every block against the hash tree. The enclave checks only those that it reads."""
    assert disk.tree
    path, tree = disk.path.absolute(), disk.tree
    with progress.step("verifying the hash tree"), locked(disk.path, writable=False):
        try:
            run_tool(
                *("veritysetup", "verify", f"--hash-offset={tree.offset}"),
                *(path, path, tree.root_hash),
            )
        except Error as error:
            raise Error(
                f"{disk.name} does not match its root hash; restore it or create it anew ({error})"
            ) from None


def _run_checker(image: Image, disk: Disk, repair: bool, progress: Progress) -> None:
    order = image.order(disk, "salvage" if repair else "verify")
    tags = "fresh" if order else "sectors" * bool(image.header and image.header.has_sector_tags)
    with (
        progress.step("repairing" if repair else "checking"),
        agent(
            *(disk, "repair" if repair else "check", tags),
            writable=repair,
            raw=True,
            order=order,
            more_memory=min(available_memory() // 2, MOST_MEMORY),
        ) as (stream, findings),
    ):
        # The agent may have ended with a finding, before it needed them.
        with contextlib.suppress(BrokenPipeError):
            write_tree(stream, _tools(), lambda _: None)
            stream.flush()
        for line in findings:
            if not progress.quiet:
                print(printable(os.fsdecode(line).rstrip().expandtabs()), flush=True)


def check(image: Image, disk: Disk, repair: bool, progress: Progress) -> None:
    """Raise Error unless the image is sound, after its repair if one is asked for."""
    if disk.tree:
        _verify_blocks(disk, progress)
    try:
        if repair:
            _run_checker(image, disk, True, progress)
        else:
            with_recovery(disk, progress, lambda each: _run_checker(image, each, False, progress))
    # Here, unclean means that even a replay has not made it readable.
    except (Damaged, Unclean):
        if repair or disk.tree:
            raise Error(f"{disk.name} is damaged beyond repair; restore it from a copy") from None
        raise Error(f"{disk.name} is damaged; add --repair to repair it") from None
    progress.say(f"{disk.name} is sound" + " now" * repair)
