# SPDX-License-Identifier: GPL-2.0
"""Opening an image that exists, for the commands that read or change it."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..host import Error
from ..verity import find_tree
from . import keys
from .agent import Disk, Unclean, usage
from .encryption import Header, read_header
from .progress import Progress

Result = TypeVar("Result")


@dataclass
class Image:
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

    def unlock(self, key_file: Path | None) -> Disk:
        """The key is not tried yet."""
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

    def unlock_for_writing(self, key_file: Path | None) -> Disk:
        if not os.access(self.path, os.W_OK):
            raise Error(f"{self.path} is write-protected")
        if find_tree(self.path):
            raise Error(f"{self.path} has a hash tree, which a change would break; create it anew")
        return self.unlock(key_file)


def with_recovery(disk: Disk, progress: Progress, read: Callable[[], Result]) -> Result:
    """Read from an image, after replaying its journal if a crash has made that necessary."""
    try:
        return read()
    except Unclean:
        if not os.access(disk.path, os.W_OK):
            raise
    usage(disk, writable=True)
    progress.say(f"{disk.name} had not been unmounted; its journal has been replayed")
    return read()
