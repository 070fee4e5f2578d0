# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image create`: makes a new image.

It gathers the files from their sources into a tree in memory, makes an empty file system that is
large enough, and has the agent (see agent.py) fill it. So an encrypted image's files are never on
the host's disk in the clear.
"""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from ..host import MIB, Error
from ..values import format_size
from . import ext4
from .agent import Disk, Full, agent
from .blocks import chunks_of_file, make_fresh
from .files import NewFile, blaming, memory_file, path_of, refuse_existing
from .progress import Progress
from .protection import encryption, fresh, integrity, keys, verity
from .protection.encryption import Kind
from .protection.xts import Volume
from .sharing import locked
from .sources.containers import Container
from .sources.debian import Debian, add_packages
from .sources.host_files import add_copy, add_folder
from .sources.oci import add_container
from .sources.programs import Programs, locate
from .sources.shared_objects import add_needed_libraries
from .sources.system_files import add_system_files
from .start import START_PATH, Start
from .stream import write_tree
from .tree import Node, Tree, file_node, stored_size

# Unless a size is given, this much is left free, and a quarter of what the files take.
LEAST_FREE = 64 * MIB


@dataclass
class Recipe:
    """What the user has asked for. The sources come first, each laid over those before it."""

    oci: str | None = None
    debian: Debian = field(default_factory=Debian)
    folders: list[Path] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)
    copies: list[tuple[Path, str]] = field(default_factory=list)
    start: Start = field(default_factory=Start)

    size: int | None = None
    # Integrity and verity go with XTS only.
    encrypt: Kind | None = None
    key_file: Path | None = None
    integrity: bool = False
    verity: bool = False
    replace: bool = False


def gather(recipe: Recipe, stack: contextlib.ExitStack, progress: Progress) -> Tree:
    """Lay the sources over each other. The files' contents can be read until `stack` is closed."""
    # A mistyped name should not cost a download.
    for source in (*recipe.folders, *(source for source, _ in recipe.copies)):
        source.stat()
    for name in recipe.programs:
        locate(name)

    tree, record = Tree(), Start()
    if recipe.oci:
        container = Container(recipe.oci, bool(recipe.encrypt), stack, progress)
        record = add_container(tree, container, recipe.size, stack, progress)
    if recipe.debian.packages:
        add_packages(tree, recipe.debian, bool(recipe.encrypt), stack, progress)
    record.override(recipe.start)
    with progress.step("looking for files"):
        for folder in recipe.folders:
            add_folder(tree, folder)
        # A disk of data gets nothing that was not asked for.
        if is_system := any((recipe.oci, recipe.debian.packages, recipe.programs, record)):
            add_system_files(tree)
        if recipe.programs:
            programs = Programs(tree)
            for name in recipe.programs:
                programs.add(name)
            programs.finish()
        for source, destination in recipe.copies:
            add_copy(tree, source, destination)
        lacks = add_needed_libraries(tree, [each for each, _ in recipe.copies]) if is_system else {}
    for name, path in lacks.items():
        progress.say(f"{path} needs {name}, which neither the image nor this host has")
    if record:
        tree.add(START_PATH, file_node(record.encode()))
    return tree


def _size_to_hold(recipe: Recipe, file_system_size: int) -> int:
    """The --size with room for the file system, and for what else it counts."""
    if recipe.integrity:
        return integrity.image_size(file_system_size)
    return file_system_size + (encryption.HEADER_SIZE if recipe.encrypt == Kind.XTS else 0)


def _choose_size(recipe: Recipe, top: Node) -> int:
    """The size of a fresh disk, or else of the file, before any hash tree is appended to it."""
    least = ext4.least_size(top)
    if recipe.size is None:
        # Nothing can be added to an image with a hash tree.
        roomy = least * 5 // 4 + (0 if recipe.verity else LEAST_FREE)
        return _size_to_hold(recipe, ext4.round_up(roomy, MIB))
    least = _size_to_hold(recipe, least)
    least = verity.image_size(least) if recipe.verity else least
    if recipe.size < least:
        raise Error(
            f"--size {format_size(recipe.size)} is too small; "
            f"this image needs --size {ext4.round_up(least, MIB) // MIB}M or more"
        )
    if recipe.verity:
        return verity.data_size(recipe.size)
    return recipe.size - recipe.size % ext4.BLOCK_SIZE


def _format(new: NewFile, size: int, inode_count: int, key: bytes | None) -> None:
    """Make the empty file system. With a key it is made in memory, and encrypted into the file."""
    os.ftruncate(new.fd, size)
    if key is None:
        ext4.make_file_system(new.path, size, inode_count)
        return
    size -= encryption.HEADER_SIZE
    volume_key = encryption.write_header(new.path, key, Kind.XTS)
    with memory_file() as plain:
        plain.truncate(size)
        ext4.make_file_system(path_of(plain), size, inode_count)
        volume = Volume(new.fd, encryption.HEADER_SIZE, volume_key, ext4.BLOCK_SIZE)
        volume.encrypt_from(plain.fileno(), size, lambda _: None)


def _format_fresh(new: NewFile, size: int, inode_count: int, key: bytes) -> None:
    os.ftruncate(new.fd, encryption.HEADER_SIZE + fresh.stored_size(size))
    volume_key = encryption.write_header(new.path, key, Kind.FRESH)
    with memory_file() as plain:
        plain.truncate(size)
        ext4.make_file_system(path_of(plain), size, inode_count, may_leave_holes=True)
        chunks = chunks_of_file(plain.fileno(), size)
        make_fresh(new, encryption.HEADER_SIZE, volume_key, size, chunks)


def _format_with_integrity(new: NewFile, size: int, inode_count: int, key: bytes) -> None:
    # Every sector will be written, so a lack of room shows now.
    os.posix_fallocate(new.fd, 0, size)
    with memory_file() as plain:
        plain.truncate(integrity.data_size(size))
        ext4.make_file_system(path_of(plain), integrity.data_size(size), inode_count)
        with new.lent() as path:
            integrity.encrypt(path_of(plain), path, key)


def _fill(new: NewFile, top: Node, key: bytes | None, progress: Progress) -> None:
    """Have the agent write the tree into the new file system."""
    kdf_memory = encryption.SLOW_KDF_MEMORY if key else 0
    disk, total = Disk(new.path, str(new.destination), key, kdf_memory), stored_size(top)
    host = os.fstatvfs(new.fd)
    free = host.f_bfree * host.f_frsize + os.fstat(new.fd).st_blocks * 512
    if host.f_blocks and total > free:
        raise Error(
            f"{disk.name} takes {format_size(total)}, and its disk has {format_size(free)} free"
        )
    try:
        with (
            progress.step("writing files", total) as step,
            new.lent(),
            agent(disk, "fill", writable=True) as (stream, _),
        ):
            write_tree(stream, top, step.advance)
    except Full as error:
        raise Error(f"{error}; pass a larger --size") from None


def create(image: Path, recipe: Recipe, progress: Progress) -> str | None:
    """Make the image, which appears only when it is complete. Returns its root hash, if any."""
    root_hash, hash_file = None, verity.hash_file_of(image)
    with contextlib.ExitStack() as stack:
        replace = recipe.replace and os.path.lexists(image)
        if not replace:
            refuse_existing(image, "choose another name, or pass --force to replace it")
        elif image.is_file() and not image.is_symlink():
            stack.enter_context(locked(image))
        else:
            raise Error(f"{image} is not a regular file, so --force does not replace it")
        # A stale IMAGE.roothash beside a new image would make readers refuse it as tampered with.
        if not recipe.replace:
            refuse_existing(hash_file, "remove it, or pass --force to replace it")
        new = stack.enter_context(NewFile(image))
        if replace:
            new.inherit_access()
        key, new_key = (
            keys.obtain(image, recipe.key_file, "--key-file", stack)
            if recipe.encrypt
            else (None, None)
        )

        top = gather(recipe, stack, progress).root
        size = _choose_size(recipe, top)
        with progress.step("making the file system"), blaming(image):
            if key and recipe.integrity:
                _format_with_integrity(new, size, ext4.inode_count(top), key)
            elif key and recipe.encrypt == Kind.FRESH:
                _format_fresh(new, size, ext4.inode_count(top), key)
            else:
                _format(new, size, ext4.inode_count(top), key)
        _fill(new, top, key, progress)
        if recipe.verity:
            with progress.step("hashing"), blaming(image):
                if key:
                    encryption.set_subsystem(new.path, f"{verity.OFFSET_NOTE}{size}")
                root_hash, size = verity.append_tree(new.path).root_hash, verity.image_size(size)
                new_hash = stack.enter_context(NewFile(hash_file, 0o666))
                if hash_file.is_file():
                    new_hash.inherit_access()
                new_hash.file.write(f"{root_hash}\n".encode())

        keys.publish_with_key(new, new_key, replace=replace)
        if root_hash:
            new_hash.publish(replace=os.path.lexists(hash_file))
        elif recipe.replace:
            hash_file.unlink(missing_ok=True)
    files = f"with {format_size(stored_size(top))} of files"
    if recipe.encrypt == Kind.FRESH:
        progress.say(f"{image}: {encryption.describe_size(Kind.FRESH, size)}, {files}")
    else:
        protection = ", encrypted" * bool(key) + " and authenticated" * recipe.integrity
        progress.say(f"{image}: {format_size(size)}, {files}{protection}")
    if new_key:
        progress.say(f"{new_key.destination}: its new key, without which it cannot be read")
    if root_hash:
        progress.say(f"{hash_file}: its root hash, for rkt-io-run --verity")
    return root_hash
