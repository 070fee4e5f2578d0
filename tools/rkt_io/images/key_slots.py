# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image key`: adds and removes the keys that open an image. Its data stays as it is."""

import contextlib
from pathlib import Path

from ..host import Error
from .agent import Disk
from .existing import Image
from .files import memory_file, path_of
from .progress import Progress
from .protection import keys
from .protection.encryption import cryptsetup, kdf_options, opens, read_header, read_volume_key
from .sharing import locked


def _present_key(image: Image, disk: Disk) -> bytes:
    if disk.key is None:
        raise Error(f"{image.path} is not encrypted; `rkt-io image convert` makes a copy that is")
    read_volume_key(image.path, disk.key)
    return disk.key


def add_key(image: Image, disk: Disk, key_file: Path | None, progress: Progress) -> None:
    with contextlib.ExitStack() as stack:
        stack.enter_context(locked(image.path))
        old = stack.enter_context(memory_file(_present_key(image, disk)))
        key, new_key = keys.obtain(image.path, key_file, "--new-key-file", stack)
        if not new_key and opens(image.path, key):
            raise Error(f"that key opens {image.path} already")
        if new_key:
            new_key.publish()
        new = stack.enter_context(memory_file(key))
        cryptsetup(
            *("luksAddKey", *kdf_options(key)),
            *("--key-file", path_of(old), image.path.absolute(), path_of(new)),
        )
    progress.say(f"{image.path}: {key_file or 'the new passphrase'} opens it too")


def _remove_slot(path: Path, key: bytes) -> None:
    header = read_header(path)
    if not header or header.key_count < 2:
        raise Error(f"that is the only key of {path}; add another first")
    with memory_file(key) as file:
        cryptsetup("luksRemoveKey", "--key-file", path_of(file), path.absolute())


def remove_key(image: Image, disk: Disk, progress: Progress) -> None:
    with locked(image.path):
        key = _present_key(image, disk)
        _remove_slot(image.path, key)
        # cryptsetup lets a key be added twice, and removes only its first slot.
        while opens(image.path, key):
            _remove_slot(image.path, key)
    progress.say(
        f"{image.path}: that key no longer opens it. Whoever has the key and an older copy can "
        "still read it; `rkt-io image convert` ends that"
    )
