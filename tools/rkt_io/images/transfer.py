# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image put` and `get`: copies files and folders into and out of an image."""

import contextlib
import itertools
import os
import posixpath
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from ..host import Error
from .agent import Disk, Full, agent
from .files import (
    CHUNK_SIZE,
    STANDARD_STREAM,
    NewFile,
    blaming,
    data_ranges,
    memory_file,
    refuse_existing,
    scratch_folder,
    write_at,
)
from .progress import Progress
from .sources.host_files import HostFiles
from .stream import Entry, read_chunks, read_entries, write_tree
from .tree import Content, Node, stored_size

# Without the setuid and setgid bits, which would lend the caller's rights to the image's programs.
SAFE_MODE = 0o1777


def _node_of_stream(source: IO[bytes], disk: Disk, stack: contextlib.ExitStack) -> Node:
    """Take a pipe's bytes into memory, because the agent must be told a file's size first."""
    copy = stack.enter_context(memory_file())
    with disk.path.open("rb") as image:
        room = image.seek(0, os.SEEK_END)
    while data := source.read(CHUNK_SIZE):
        if copy.tell() + len(data) > room:
            raise Error(
                f"the input is larger than {disk.name}; make room with `rkt-io image resize`"
            )
        copy.write(data)
    copy.flush()
    fd, size = copy.fileno(), copy.tell()

    def read() -> Iterator[tuple[int, bytes]]:
        return ((at, os.pread(fd, wanted, at)) for at, wanted in data_ranges(fd, 0, size))

    return Node(stat.S_IFREG | 0o644, content=Content(size, size, read))


def put_tree(
    disk: Disk, top: Node, destination: str, name: str, owner: str, progress: Progress
) -> None:
    """A file that goes into a folder is called `name` there."""
    try:
        with (
            progress.step("writing files", stored_size(top)) as step,
            agent(disk, "put", destination, name, owner, writable=True) as (stream, _),
        ):
            write_tree(stream, top, step.advance)
    except Full as error:
        raise Error(f"{error}; make room with `rkt-io image resize`") from None


def put(disk: Disk, source: Path, destination: str, owner: str, progress: Progress) -> None:
    with contextlib.ExitStack() as stack:
        name = ""
        if source == STANDARD_STREAM:
            top = _node_of_stream(sys.stdin.buffer, disk, stack)
        elif source.is_fifo():
            top = _node_of_stream(stack.enter_context(source.open("rb")), disk, stack)
        elif source.exists() and not source.is_file() and not source.is_dir():
            raise Error(f"{source} is neither a file nor a folder")
        else:
            top = HostFiles().scan(source)
            name = "" if top.is_folder else source.name
        if not name and not top.is_folder and destination.endswith("/"):
            raise Error(f"{destination} is a folder; give the new file a name")
        put_tree(disk, top, destination, name, owner, progress)


def _set_attributes(file: int | Path, node: Node, umask: int) -> None:
    for name, value in node.xattrs.items():
        if name.startswith("user."):
            with contextlib.suppress(OSError):
                os.setxattr(file, name, value)
    os.utime(file, ns=(node.mtime_ns, node.mtime_ns))
    os.chmod(file, node.mode & SAFE_MODE & ~umask)


def _write_file(fd: int, entry: Entry, stream: IO[bytes], advance: Callable[[int], None]) -> None:
    for offset, data in read_chunks(stream):
        write_at(fd, data, offset)
        advance(len(data))
    os.ftruncate(fd, entry.size)


def _umask() -> int:
    """The mode bits to take from copies: the user's umask, or none for root, as with tar."""
    os.umask(umask := os.umask(0o077))
    return umask if os.getuid() else 0


def extract(
    top: Entry,
    entries: Iterator[Entry],
    stream: IO[bytes],
    target: Path,
    advance: Callable[[int], None],
) -> list[str]:
    """Make a tree at `target`, in a folder that nobody else can enter. Returns what was left out.

    A damaged or forged image may repeat a name, or have slashes in one. So an entry is only ever
    made anew, and only in a folder that was made here: no link of the image's is followed.
    """
    folders, files, left_out, umask = {"": top.node}, set(), [], _umask()
    target.mkdir(0o700)
    for entry in entries:
        above, name = posixpath.split(entry.path)
        node, path = entry.node, target / entry.path
        if above not in folders or name in ("", ".", "..") or "\0" in entry.path + node.target:
            raise Error(f"the image is damaged: it has a file named {entry.path}")
        with blaming(entry.path):
            if entry.is_hard_link:
                if node.target not in files:
                    raise Error(f"the image is damaged: {entry.path} is linked to {node.target}")
                os.link(target / node.target, path, follow_symlinks=False)
            elif node.is_folder:
                path.mkdir(0o700)
                folders[entry.path] = node
            elif node.is_link:
                path.symlink_to(node.target)
                os.utime(path, ns=(node.mtime_ns, node.mtime_ns), follow_symlinks=False)
            elif stat.S_ISREG(node.mode):
                with path.open("xb") as file:
                    _write_file(file.fileno(), entry, stream, advance)
                    _set_attributes(file.fileno(), node, umask)
                files.add(entry.path)
            elif stat.S_ISFIFO(node.mode):
                os.mkfifo(path, node.mode & 0o777)
            else:
                left_out.append(entry.path)
    # The top must stay writable in order to be moved.
    top.node.mode |= stat.S_IRWXU
    for name, node in reversed(folders.items()):
        _set_attributes(target / name, node, umask)
    return left_out


def copy_out(entry: Entry, stream: IO[bytes], sink: IO[bytes]) -> None:
    """Write a file's bytes in order, with zeroes for its holes."""
    done = 0
    for offset, data in itertools.chain(read_chunks(stream), [(entry.size, b"")]):
        for start in range(done, offset, CHUNK_SIZE):
            sink.write(bytes(min(CHUNK_SIZE, offset - start)))
        sink.write(data)
        done = offset + len(data)


def get(disk: Disk, source: str, destination: Path, replace: bool, progress: Progress) -> None:
    name = posixpath.basename(posixpath.normpath(f"/{source}"))
    if destination != STANDARD_STREAM and destination.is_dir():
        destination /= name
    left_out = []
    # What is made here gets its name only after the agent has ended well.
    with contextlib.ExitStack() as stack:
        with progress.step("reading files") as step, agent(disk, "contents", source) as (_, stream):
            entries = read_entries(stream)
            top = next(entries)
            is_file = stat.S_ISREG(top.node.mode)
            if not is_file and (destination == STANDARD_STREAM or not top.node.is_folder):
                raise Error(f"{disk.name}: {source} is not a regular file")
            if destination == STANDARD_STREAM:
                copy_out(top, stream, sys.stdout.buffer)
            elif is_file:
                if destination.exists() and destination.samefile(disk.name):
                    raise Error(f"{destination} is the image itself")
                if destination.exists() and not destination.is_file():
                    raise Error(f"{destination} is not a regular file; - is standard output")
                if not replace:
                    refuse_existing(destination, "pass --force to replace it")
                new = stack.enter_context(NewFile(destination))
                with blaming(destination):
                    _write_file(new.fd, top, stream, step.advance)
                    _set_attributes(new.fd, top.node, _umask())
                if destination.is_file() and not destination.is_symlink():
                    # Nobody gets to read it who could not read both the old file and this one.
                    new.inherit_access(top.node.mode & 0o077 | stat.S_IRWXU)
            else:
                if not destination.is_dir() or any(destination.iterdir()):
                    refuse_existing(destination, "a folder is only copied to a new place")
                parent = destination.absolute().parent
                made = stack.enter_context(scratch_folder(parent)) / "new"
                left_out = extract(top, entries, stream, made, step.advance)
            stream.read()
        if destination != STANDARD_STREAM and is_file:
            new.publish(replace=replace)
        elif not is_file:
            with blaming(destination):
                made.rename(destination)
    if left_out:
        progress.say(f"left out {len(left_out)} devices and sockets, such as {left_out[0]}")
