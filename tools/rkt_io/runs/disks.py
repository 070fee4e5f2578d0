# SPDX-License-Identifier: GPL-2.0
"""Serves an image from this machine to the enclave's NBD driver. There is no handshake.

The protocol is that of the NBD project's doc/proto.md, with simple replies.
"""

import contextlib
import errno
import os
import re
import stat
import struct
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..host import Error
from ..images.sharing import locked
from ..values import BadValue
from .session import Extent, Session

REQUEST = struct.Struct(">IHH8sQI")
REPLY = struct.Struct(">II8s")
REQUEST_MAGIC, REPLY_MAGIC = 0x25609513, 0x67446698
READ, WRITE, DISCONNECT, FLUSH = range(4)
MAX_REQUEST_SIZE = 32 << 20
SECTOR_SIZE = 512
# Not of a writable image, where a later write could change a page that is still on its way.
LEAST_UNCOPIED = 32 << 10
LUKS_MAGIC = b"LUKS\xba\xbe"


@dataclass(frozen=True)
class Choice:
    path: Path
    at: str
    is_writable: bool


def parse_choice(text: str) -> Choice:
    """FILE,at=DIR[,ro], where ,, is a comma, as for rkt-io-run."""
    fields = [each.replace(",,", ",") for each in re.findall(r"(?:[^,]|,,)+", text)]
    folders = [each.removeprefix("at=") for each in fields[1:] if each.startswith("at=")]
    others = {each for each in fields[1:] if not each.startswith("at=")}
    if len(folders) != 1 or not others <= {"ro"}:
        raise BadValue(f"{text!r} is not FILE,at=DIR or FILE,at=DIR,ro")
    at = os.path.normpath(folders[0])
    if not at.startswith("/") or not at.strip("/"):
        raise BadValue(f"at={folders[0]}: expected an absolute path other than /")
    return Choice(Path(fields[0]), at, "ro" not in others)


class Disk:
    def __init__(self, choice: Choice, descriptor: int) -> None:
        self.choice, self._descriptor = choice, descriptor
        self.size = os.lseek(descriptor, 0, os.SEEK_END) // SECTOR_SIZE * SECTOR_SIZE
        # The first, which the enclave sees only as EIO.
        self.failure: OSError | None = None
        self._received = bytearray()

    def entry(self) -> tuple[str, str]:
        return "disk", f"{self.size} {'rw' if self.choice.is_writable else 'ro'} {self.choice.at}"

    def serve(self, session: Session, number: int) -> None:
        self._session, self._number = session, number
        session.connect(number, self)

    def _reply(self, cookie: bytes, error: int = 0, data: bytes = b"") -> None:
        self._session.send(self._number, REPLY.pack(REPLY_MAGIC, error, cookie))
        if data:
            self._session.send(self._number, data)

    def _fail(self, cookie: bytes, error: OSError) -> None:
        self.failure = self.failure or error
        self._reply(cookie, errno.EIO)

    def _read(self, cookie: bytes, offset: int, size: int) -> None:
        if self._session.is_plain and not self.choice.is_writable and size >= LEAST_UNCOPIED:
            self._reply(cookie)
            self._session.send(self._number, Extent(self._descriptor, range(offset, offset + size)))
            return
        if len(data := os.pread(self._descriptor, size, offset)) < size:
            raise OSError(errno.EIO, "it has shrunk")
        self._reply(cookie, 0, data)

    def _write(self, cookie: bytes, offset: int, data: bytearray) -> None:
        done = 0
        while done < len(data):
            done += os.pwrite(self._descriptor, memoryview(data)[done:], offset + done)
        self._reply(cookie)

    def _flush(self, cookie: bytes) -> None:
        """On a thread of its own. Linux reports lost writes only once, so we remember them."""
        session, failure = self._session, None
        try:
            os.fdatasync(self._descriptor)
        except OSError as error:
            failure = error

        def answer() -> None:
            if error := failure or self.failure:
                self._fail(cookie, error)
            else:
                self._reply(cookie)
            session.give_credit(self._number, 1)

        session.call_soon(answer)

    def _answer(self, kind: int, cookie: bytes, offset: int, size: int, data: bytearray) -> None:
        try:
            if kind == FLUSH:
                # One byte of credit is kept back, so that the agent knows that it waits for us.
                self._session.give_credit(self._number, -1)
                threading.Thread(target=self._flush, args=(cookie,), daemon=True).start()
            elif kind not in (READ, WRITE) or offset + size > self.size:
                self._reply(cookie, errno.EINVAL)
            elif kind == READ:
                self._read(cookie, offset, size)
            elif self.choice.is_writable:
                self._write(cookie, offset, data)
            else:
                self._reply(cookie, errno.EPERM)
        except OSError as error:
            self._fail(cookie, error)

    def take(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= REQUEST.size:
            magic, _, kind, cookie, offset, size = REQUEST.unpack_from(received)
            if magic != REQUEST_MAGIC or size > MAX_REQUEST_SIZE:
                raise Error(f"the enclave's requests for {self.choice.path} are not NBD")
            if (end := REQUEST.size + size * (kind == WRITE)) > len(received):
                break
            if kind != DISCONNECT:
                self._answer(kind, cookie, offset, size, received[REQUEST.size : end])
            del received[:end]
        self._session.give_credit(self._number, len(data))


@contextlib.contextmanager
def opened(choice: Choice) -> Iterator[Disk]:
    path = choice.path
    status = path.stat()
    if not stat.S_ISBLK(status.st_mode) and not (stat.S_ISREG(status.st_mode) and status.st_size):
        raise Error(f"{path} is not an image; `rkt-io image create` makes one")
    with locked(path, writable=choice.is_writable) as file:
        if file.read(len(LUKS_MAGIC)) == LUKS_MAGIC:
            raise Error(
                f"{path} is encrypted; an attached image stays on this machine, and must be plain"
            )
        yield Disk(choice, file.fileno())
