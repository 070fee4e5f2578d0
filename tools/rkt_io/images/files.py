# SPDX-License-Identifier: GPL-2.0
"""Temporary and new files on the host that leave nothing behind, even if this process is killed.

Also copies sparse files without filling their holes.
"""

import contextlib
import errno
import os
import re
import secrets
import stat
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Self

from ..host import Error, find_program

CHUNK_SIZE = 1 << 20
# As the name of a file, this means standard input or output.
STANDARD_STREAM = Path("-")
HIDDEN_PREFIX = ".rkt-io-"
ACL = "system.posix_acl_access"


def path_of(file: IO[bytes]) -> Path:
    """A name by which our child processes can open a file that has none."""
    return Path("/proc", os.readlink("/proc/self"), "fd", str(file.fileno()))


def memory_file(data: bytes = b"") -> IO[bytes]:
    """A nameless file in memory, for keys and plaintext that must not reach a disk."""
    file = open(os.memfd_create("rkt-io"), "w+b")  # noqa: SIM115
    file.write(data)
    file.flush()
    return file


def file_system_type(file: int | Path) -> str:
    """The type of the file system that a file is on, such as ext4, or "" if it is unknown."""
    device = os.stat(file).st_dev
    line = rf"^\d+ \d+ {os.major(device)}:{os.minor(device)} .*? - (\S+)"
    match = re.search(line, os.fsdecode(Path("/proc/self/mountinfo").read_bytes()), re.M)
    return match[1] if match else ""


def temporary_folder(*, in_memory: bool) -> Path:
    """The folder for temporary files: TMPDIR, or a tmpfs if they must not reach a disk."""
    if not in_memory:
        return Path(tempfile.gettempdir())
    for folder in (Path(os.environ.get("TMPDIR") or "/tmp").absolute(), Path("/dev/shm")):
        if os.access(folder, os.W_OK) and file_system_type(folder) in ("tmpfs", "ramfs"):
            return folder
    raise Error("--encrypt keeps downloads off the host's disk; set TMPDIR to a folder on a tmpfs")


@contextlib.contextmanager
def advising_on_room(folder: Path, in_memory: bool) -> Iterator[None]:
    """If a program fails for lack of room in its temporary folder, tell the user what to set."""
    try:
        yield
    except Error as error:
        if os.strerror(errno.ENOSPC).lower() not in str(error).lower():
            raise
        kind = "tmpfs" if in_memory else "disk"
        raise Error(f"{folder} is full; set TMPDIR to a folder on a larger {kind}") from None


def data_ranges(fd: int, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The offsets and sizes of a file's pieces that are not holes, each at most CHUNK_SIZE."""
    while start < end:
        try:
            start = os.lseek(fd, start, os.SEEK_DATA)
            stop = min(os.lseek(fd, start, os.SEEK_HOLE), end)
        except OSError as error:
            if error.errno == errno.ENXIO:
                return
            if error.errno != errno.EINVAL:
                raise
            stop = end
        for offset in range(start, stop, CHUNK_SIZE):
            yield offset, min(CHUNK_SIZE, stop - offset)
        start = max(start, stop)


def write_at(fd: int, data: bytes, offset: int) -> None:
    """Like os.pwrite(), but writes all of it."""
    rest = memoryview(data)
    while rest:
        size = os.pwrite(fd, rest, offset)
        rest, offset = rest[size:], offset + size


def copy_data(source: int, sink: int, size: int, advance: Callable[[int], None]) -> None:
    """Copy a file but for its holes. Where the file system can, the two share their blocks."""
    for offset, wanted in data_ranges(source, 0, size):
        done = 0
        # This call refuses block devices, and most pairs of file systems.
        with contextlib.suppress(OSError):
            done = os.copy_file_range(source, sink, wanted, offset, offset)
        write_at(sink, os.pread(source, wanted - done, offset + done), offset + done)
        advance(wanted)


@contextlib.contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """Report the block's failed system calls under this name."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"{path}: {error.strerror or error}") from None


@contextlib.contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A private folder, which another process removes as soon as this one is done or dead."""
    folder = Path(parent, HIDDEN_PREFIX + secrets.token_hex(8)).absolute()
    script = 'read -r _; chmod -R u+rwx -- "$1"; rm -rf -- "$1"'
    with subprocess.Popen(
        [find_program("sh"), "-c", script, "sh", folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.pathsep.join((*os.get_exec_path(), os.defpath))},
        start_new_session=True,
    ):
        with blaming(folder.parent):
            folder.mkdir(0o700)
        yield folder


def _has_acl(file: int | Path) -> bool:
    with contextlib.suppress(OSError):
        return ACL in os.listxattr(file)
    return False


class NewFile:
    """A file that gets its name only when it is complete, through publish().

    Until then it is nameless (O_TMPFILE), or in a scratch folder on a file system without that.
    """

    def __init__(self, destination: Path, mode: int = 0o600) -> None:
        self.destination = destination
        self._hidden = destination.parent / (HIDDEN_PREFIX + secrets.token_hex(8))
        self._cleanup = contextlib.ExitStack()
        self._is_named = False
        with blaming(destination):
            try:
                fd = os.open(destination.parent, os.O_TMPFILE | os.O_RDWR, mode)
            except OSError as error:
                if error.errno != errno.EOPNOTSUPP:
                    raise
                folder = self._cleanup.enter_context(scratch_folder(destination.parent))
                self._hidden, self._is_named = folder / "new", True
                fd = os.open(self._hidden, os.O_CREAT | os.O_EXCL | os.O_RDWR, mode)
        self.file: IO[bytes] = self._cleanup.enter_context(open(fd, "r+b", buffering=0))  # noqa: SIM115
        self.fd = fd
        # The name by which our child processes can open it meanwhile.
        self.path = path_of(self.file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _reopen(self, flags: int) -> None:
        fd = os.open(self.path, flags)
        os.dup2(fd, self.fd, inheritable=False)
        os.close(fd)

    @contextlib.contextmanager
    def lent(self) -> Iterator[Path]:
        """Hold the file only for reading while rkt-io-run uses it, and yield its path.

        rkt-io-run refuses an image that anybody has open for writing.
        """
        self._reopen(os.O_RDONLY)
        try:
            yield self.path
        finally:
            self._reopen(os.O_RDWR)

    def inherit_access(self, most_mode: int = 0o777) -> None:
        """Take the owner, group, mode and ACL of the file that this one is to replace."""
        old = self.destination.stat()
        mode = old.st_mode & most_mode
        with blaming(self.destination):
            try:
                if old.st_uid != os.fstat(self.fd).st_uid:
                    os.fchown(self.fd, old.st_uid, -1)
            except PermissionError:
                raise Error(
                    f"{self.destination} is another user's, and a new file would be yours; "
                    "remove it first, or act as its owner"
                ) from None
            try:
                if old.st_gid != os.fstat(self.fd).st_gid:
                    os.fchown(self.fd, -1, old.st_gid)
            except PermissionError:
                # Our group gets no more than it had among the others.
                mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
            # The group's bits are an ACL's mask, and would mean more without it.
            if _has_acl(self.destination):
                os.setxattr(self.fd, ACL, os.getxattr(self.destination, ACL))
            elif _has_acl(self.fd):
                os.removexattr(self.fd, ACL)
            os.fchmod(self.fd, mode)

    def publish(self, *, replace: bool = False) -> None:
        """Sync the file, and give it its name in one step."""
        with blaming(self.destination):
            os.fsync(self.fd)
            if self._is_named:
                if not replace:
                    refuse_existing(self.destination)
                os.replace(self._hidden, self.destination)
            else:
                # Given a descriptor, Python calls linkat(), which can follow the link in /proc.
                name = self._hidden if replace else self.destination
                os.link(self.path, name, src_dir_fd=self.fd, follow_symlinks=True)
                if replace:
                    try:
                        os.replace(name, self.destination)
                    finally:
                        name.unlink(missing_ok=True)
        # A folder that can only be written cannot be synced.
        with contextlib.suppress(OSError):
            folder = os.open(self.destination.parent, os.O_RDONLY)
            self._cleanup.callback(os.close, folder)
            os.fsync(folder)


def refuse_existing(path: Path, advice: str = "") -> None:
    if os.path.lexists(path):
        raise Error(f"{path} exists already" + (f"; {advice}" if advice else ""))
