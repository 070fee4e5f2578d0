# SPDX-License-Identifier: GPL-2.0
"""Reads and changes the files in an image without root, by way of the agent.

The agent, tools/image-agent, is a small program that we run in an emulated enclave with the image
as its second disk. So the enclave's Linux unlocks and mounts the image, and the host's never does.
We talk to the agent over its standard input and output; stream.py has the format.
"""

import contextlib
import fcntl
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ..host import MIB, Error
from ..installation import BIN, LIB
from ..values import disk_field
from .files import memory_file, path_of
from .protection.verity import Tree

MEMORY = 256 * MIB
# The agent's own exit statuses.
STATUS_FULL = 3
STATUS_MISSING = 4
STATUS_UNCLEAN = 5
STATUS_DAMAGED = 6
# Variables that stand for options of rkt-io-run, or steer its emulator.
SETTINGS = ("SGXLKL_", "RKT_IO_")


class Full(Error):
    """The image has no room."""


class Missing(Error):
    """The image has no such file."""


class Unclean(Error):
    """The image cannot be read before its journal has been replayed."""


class Damaged(Error):
    """The checker has found fault with the file system."""


@dataclass
class Disk:
    """An image, with all that the agent needs to open it."""

    path: Path
    # What messages call it. `path` may be that of a nameless file or of a copy.
    name: str
    key: bytes | None = field(default=None, repr=False)
    # The bytes of memory that deriving the key takes, which the enclave must have to spare.
    kdf_memory: int = 0
    # The hash tree that every block must match as it is read.
    tree: Tree | None = None


@dataclass
class Order:
    """Has the agent open a fresh disk itself, as lkl/drivers/block/fresh/target.c allows."""

    words: str
    volume_key: bytes = field(repr=False)
    header_size: int


def loader_command(memory: int) -> list[str | Path]:
    """The start of a command that runs one of our own programs in an emulated enclave."""
    return [BIN / "rkt-io-run", "--sgx=emulated", "--cpus=1", f"--memory={memory}", "--read-only"]


def loader_variables() -> dict[str, str]:
    """Our environment, without what the user has set for their own runs."""
    return {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}


def _command(
    disk: Disk, writable: bool, place: str, more_memory: int, key_file: IO[bytes]
) -> list[str | Path]:
    # With a slash in it, no name is taken for a PCI address or the like.
    source = os.path.join(".", disk.path) if ":" in str(disk.path) else str(disk.path)
    setting = f"{disk_field(source)},{place},{'rw' if writable else 'ro'}"
    if disk.tree:
        setting += f",verity={disk.tree.root_hash},verity-offset={disk.tree.offset}"
    if disk.key is not None:
        setting += f",key-file={path_of(key_file)}"
    memory = MEMORY + max(disk.kdf_memory * 9 // 8, more_memory // MIB * MIB)
    return [*loader_command(memory), "--disk", setting, LIB / "image-agent.img", "/agent"]


def _failure(disk: Disk, status: int, complaint: str) -> Error:
    """The error that the agent's or the loader's exit status and messages stand for."""
    text = complaint.strip().replace(str(disk.path), disk.name)
    if "rkt-io-run: " in text:
        # Its first line has the cause, and the rest is what followed from that.
        text = text.partition("rkt-io-run: ")[2].partition("\n")[0]
        return Unclean(text) if "was not unmounted" in text else Error(text)
    kinds = {
        STATUS_FULL: Full,
        STATUS_MISSING: Missing,
        STATUS_UNCLEAN: Unclean,
        STATUS_DAMAGED: Damaged,
    }
    return kinds.get(status, Error)(
        f"{disk.name}: {text or f'rkt-io-run ended with status {status}'}"
    )


@contextlib.contextmanager
def agent(
    disk: Disk,
    *words: str,
    writable: bool = False,
    raw: bool = False,
    order: Order | None = None,
    more_memory: int = 0,
) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Run the agent with these words, and yield its input and output.

    With `raw` it gets the unlocked block device, and nothing is mounted. It gives up, and takes
    back what it has done, when the pipes are closed too early. That is all it learns of our failure
    or death: it is in a session of its own, out of the terminal's reach.
    """
    place = "at=/dev/image,raw" if raw else "at=/disk"
    if order:
        disk, place = Disk(disk.path, disk.name), "at=/dev/sealed,raw,locked"
        words = ("fresh", str(order.header_size // 512), order.words, *words)
    with memory_file(disk.key or b"") as key_file, memory_file() as complaints:
        process = subprocess.Popen(
            [*_command(disk, writable, place, more_memory, key_file), *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            env=loader_variables(),
            start_new_session=True,
            bufsize=1 << 16,
        )
        assert process.stdin and process.stdout
        broken = None
        try:
            for pipe in (process.stdin, process.stdout):
                with contextlib.suppress(PermissionError):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MIB)
            if order:
                process.stdin.write(order.volume_key)
            yield process.stdin, process.stdout
        except (BrokenPipeError, EOFError) as error:
            broken = error
        finally:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.close()
            process.stdout.close()
            process.wait()
        # It is our own output that broke, if we were not writing to the agent.
        if isinstance(broken, BrokenPipeError) and not writable and not raw:
            raise broken
        if process.returncode or broken:
            complaints.seek(0)
            raise _failure(disk, process.returncode, os.fsdecode(complaints.read()))


@dataclass
class Usage:
    """How full an image's file system is."""

    type: str
    used_size: int
    free_size: int
    used_inodes: int
    free_inodes: int


def usage(disk: Disk, *, writable: bool = False) -> Usage:
    with agent(disk, "usage", writable=writable) as (_, output):
        line = output.read()
    name, *numbers = line.decode().split()
    return Usage(name, *map(int, numbers))
