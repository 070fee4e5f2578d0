# SPDX-License-Identifier: GPL-2.0
"""Files on the host that leave nothing behind, even when this process is killed."""

import contextlib
import errno
import fcntl
import os
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Self

from ..host import Error, find_program

CHUNK_SIZE = 1 << 20
# As long as rkt-io-run waits.
LOCK_SECONDS = 2
HIDDEN_PREFIX = ".rkt-io-"


def path_of(file: IO[bytes]) -> Path:
    """A name by which our child processes can open a file that has none."""
    return Path("/proc", os.readlink("/proc/self"), "fd", str(file.fileno()))


def memory_file(data: bytes = b"") -> IO[bytes]:
    file = open(os.memfd_create("rkt-io"), "w+b")  # noqa: SIM115
    file.write(data)
    file.flush()
    return file


def data_ranges(fd: int, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The offsets and sizes of the pieces, none over CHUNK_SIZE, that are not holes."""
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
    rest = memoryview(data)
    while rest:
        size = os.pwrite(fd, rest, offset)
        rest, offset = rest[size:], offset + size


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
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder, which another process removes as soon as this one is done or dead."""
    folder = Path(parent or tempfile.gettempdir(), HIDDEN_PREFIX + secrets.token_hex(8)).absolute()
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


class NewFile:
    """A file that gets its name only when it is complete."""

    def __init__(self, destination: Path, mode: int = 0o666) -> None:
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
        # For other programs.
        self.path = path_of(self.file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def publish(self, *, replace: bool = False) -> None:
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


@contextlib.contextmanager
def locked(image: Path) -> Iterator[IO[bytes]]:
    """The image, open for writing and under the lock that rkt-io-run takes."""
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        with image.open("r+b", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                pass
            else:
                # Whoever had the lock may have put another file in this one's place.
                if os.path.samestat(os.fstat(file.fileno()), image.stat()):
                    yield file
                    return
        if time.monotonic() > deadline:
            raise Error(f"{image} is in use; end the run or program that holds it")
        time.sleep(0.01)
