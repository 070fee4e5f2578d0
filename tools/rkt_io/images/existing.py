# SPDX-License-Identifier: GPL-2.0
"""Opens an existing image for the commands that read or change it: its key and its hash tree."""

import contextlib
import dataclasses
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..host import Error
from .agent import Disk, Order, Unclean, agent
from .files import NewFile, copy_data, temporary_folder
from .progress import Progress
from .protection import fresh, keys
from .protection.encryption import Header, read_header, read_volume_key
from .protection.verity import Tree, find_tree, hash_file_of, read_root_hash
from .sharing import locked

Result = TypeVar("Result")


@dataclass
class Image:
    """An image file or block device, with its LUKS header if it is encrypted."""

    path: Path
    size: int
    header: Header | None

    @classmethod
    def open(cls, path: Path) -> "Image":
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode) and not stat.S_ISBLK(mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a special file"
            raise Error(f"{path} is {kind}; an image is a file or a block device")
        with path.open("rb") as file:
            return cls(path, file.seek(0, os.SEEK_END), read_header(path))

    @property
    def allocated(self) -> int:
        """What it takes on the host's disk."""
        return self.path.stat().st_blocks * 512 if self.path.is_file() else self.size

    @property
    def fresh_header(self) -> Header | None:
        return self.header if self.header and self.header.is_fresh else None

    @property
    def stated_size(self) -> int:
        """What --size means for it: the size of a fresh disk, or else of the file."""
        header = self.fresh_header
        return fresh.claimed_size(self.path, header.size) if header else self.size

    def order(self, disk: Disk, words: str) -> Order | None:
        """None unless it is a fresh disk."""
        if not (header := self.fresh_header) or disk.key is None:
            return None
        return Order(words, read_volume_key(self.path, disk.key), header.size)

    def unlock(self, key_file: Path | None) -> Disk:
        """Read or ask for the key. A wrong one shows only when the agent tries it."""
        if not self.header:
            if key_file:
                raise Error(f"{self.path} is not encrypted, yet a key was given for it")
            return Disk(self.path, str(self.path))
        if key_file:
            key = keys.read_key(key_file)
        elif keys.can_ask():
            key = keys.ask(f"Enter passphrase for {self.path}: ")
        else:
            raise Error(f"{self.path} is encrypted; pass --key-file")
        return Disk(self.path, str(self.path), key, self.header.kdf_memory)

    def _expected_tree(self, root_hash: str | None, progress: Progress) -> Tree | None:
        """The hash tree that reads must match, with any root hash from outside the image."""
        tree, hash_file = find_tree(self.path), hash_file_of(self.path)
        if not root_hash and os.path.lexists(hash_file):
            if not tree:
                raise Error(
                    f"{self.path} has no hash tree, yet {hash_file} exists; "
                    "the image was changed, or that file is another's and can be removed"
                )
            root_hash = str(hash_file)
        if not root_hash:
            if tree:
                progress.say(
                    f"{self.path} is checked only against its own hash tree, which a forger "
                    "could have replaced; pass --verity HASH"
                )
            return tree
        if not tree:
            raise Error(f"{self.path} has no hash tree, yet a root hash was given for it")
        return Tree(read_root_hash(root_hash), tree.offset)

    def unlock_for_reading(
        self, key_file: Path | None, root_hash: str | None, progress: Progress
    ) -> Disk:
        """`root_hash` is a hash or the name of a file with one. The default is IMAGE.roothash."""
        tree = self._expected_tree(root_hash, progress)
        return dataclasses.replace(self.unlock(key_file), tree=tree)

    def unlock_for_writing(self, key_file: Path | None) -> Disk:
        if not os.access(self.path, os.W_OK):
            raise Error(f"{self.path} is write-protected")
        if find_tree(self.path):
            raise Error(f"{self.path} has a hash tree, which a change would break; create it anew")
        return self.unlock(key_file)


def _copy_to_throw_away(disk: Disk, stack: contextlib.ExitStack, progress: Progress) -> NewFile:
    """A nameless copy of the image: beside it if possible, where the two may share their blocks."""
    beside = disk.path.resolve().parent
    is_usable = disk.path.is_file() and os.access(beside, os.W_OK)
    folder = beside if is_usable else temporary_folder(in_memory=False)
    copy = stack.enter_context(NewFile(folder / "copy"))
    with locked(disk.path, writable=False) as file, progress.step("copying the image") as step:
        size = file.seek(0, os.SEEK_END)
        try:
            os.ftruncate(copy.fd, size)
            copy_data(file.fileno(), copy.fd, size, step.advance)
        except OSError as error:
            raise Error(
                f"{disk.name} was not unmounted, and reading it takes a copy in {folder}: "
                f"{error.strerror}; `rkt-io image check --repair` needs none"
            ) from None
    return copy


def with_recovery(disk: Disk, progress: Progress, read: Callable[[Disk], Result]) -> Result:
    """Call `read` on the disk, or on a repaired copy if the image was not unmounted.

    After a crash, the journal must be replayed before the files can be read. That writes, and a
    command that only reads must leave the image as it is.
    """
    try:
        return read(disk)
    except Unclean:
        if disk.tree:
            raise
    with contextlib.ExitStack() as stack:
        path = stack.enter_context(_copy_to_throw_away(disk, stack, progress).lent())
        copy = dataclasses.replace(disk, path=path)
        with agent(copy, "replay", writable=True, raw=True):
            pass
        progress.say(f"{disk.name} was not unmounted; its journal has been replayed into a copy")
        return read(copy)
