# SPDX-License-Identifier: GPL-2.0
"""Carries one job's streams between this process and the agent, each within its credit.

The connection is always read. Whatever may block, such as our own output, is left to a thread.
"""

import contextlib
import errno
import itertools
import os
import queue
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from ..host import Error
from . import frames
from .frames import CREDIT_SIZE, HEADER, MAX_FRAME_SIZE, window_of

# After 10 s of silence, the agent hangs up on a client that holds up a disk or the program.
HEARTBEAT_SECONDS = 2
# ssl's errors for "try again", by name, so that a debug enclave's client need not import it.
WOULD_BLOCK = ("BlockingIOError", "SSLWantReadError", "SSLWantWriteError")
RECEIVE_SIZE = 1 << 18
MOST_PARTS = 64


class Sink(Protocol):
    """Takes a stream's bytes from the agent."""

    def take(self, data: bytes) -> None: ...


@dataclass(frozen=True)
class Extent:
    """Bytes of a file, which the kernel can send without a copy. It is cut as a memoryview is."""

    descriptor: int
    places: range

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, part: slice) -> "Extent":
        return Extent(self.descriptor, self.places[part])


class Stream:
    def __init__(self, number: int) -> None:
        self.number = number
        # What we may send, and what waits for more of that.
        self.credit = window_of(number)
        self.backlog: deque[memoryview | Extent] = deque()
        # What the agent may send, and what it is yet to hear of.
        self.allowance = window_of(number)
        self.owed = 0
        self.sink: Sink | None = None


class Session:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.is_plain = type(connection) is socket.socket
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, window_of(frames.FIRST_DISK))
        self._streams = [Stream(number) for number in range(frames.FIRST_DISK + frames.MAX_DISKS)]
        self._received, self._unsent = bytearray(), deque[bytes | memoryview | Extent]()
        self._calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._doorbell = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        self._can_send = True
        self._outcome: tuple[int, str] | None = None
        self._input: int | None = None

    def connect(self, number: int, sink: Sink) -> None:
        self._streams[number].sink = sink

    def call_soon(self, call: Callable[[], None]) -> None:
        """From any thread, or a signal's handler."""
        self._calls.put(call)
        os.eventfd_write(self._doorbell, 1)

    def put(self, kind: int, stream: int = 0, payload: bytes = b"") -> None:
        self._unsent.append(frames.frame(kind, stream, payload))

    def send(self, number: int, data: bytes | Extent) -> None:
        """An extent only if the connection is plain."""
        self._streams[number].backlog.append(data if isinstance(data, Extent) else memoryview(data))

    def give_credit(self, number: int, size: int) -> None:
        """It follows all that was sent on the stream, so a disk's credit says that it answered."""
        self._streams[number].owed += size

    def _frame_backlog(self, stream: Stream) -> None:
        while stream.backlog and stream.credit:
            data = stream.backlog.popleft()
            size = min(len(data), stream.credit, MAX_FRAME_SIZE)
            if size < len(data):
                stream.backlog.appendleft(data[size:])
            stream.credit -= size
            self._unsent += (HEADER.pack(frames.DATA, stream.number, 0, size), data[:size])
        least = 1 if stream.number >= frames.FIRST_DISK else window_of(stream.number) // 4
        if stream.owed >= least and not stream.backlog:
            self.put(frames.CREDIT, stream.number, CREDIT_SIZE.pack(stream.owed))
            stream.allowance += stream.owed
            stream.owed = 0

    def _send_some(self) -> int:
        first = self._unsent[0]
        if isinstance(first, Extent):
            line = self._connection.fileno()
            try:
                if sent := os.sendfile(line, first.descriptor, first.places.start, len(first)):
                    return sent
            except OSError as error:
                if error.errno != errno.EIO:
                    raise
            raise Error("an attached image has shrunk, or cannot be read")
        if not self.is_plain:
            # TLS repeats a write that would block, with the same start.
            return self._connection.send(first)
        parts = []
        for part in itertools.islice(self._unsent, MOST_PARTS):
            if isinstance(part, Extent):
                break
            parts.append(part)
        return self._connection.sendmsg(parts)

    def _flush(self) -> None:
        unsent = self._unsent
        try:
            while unsent and self._can_send:
                sent = self._send_some()
                while unsent and sent >= len(unsent[0]):
                    sent -= len(unsent.popleft())
                if sent:
                    unsent[0] = unsent[0][sent:]
        except OSError as error:
            # An agent that has ended may have left its last frames for us.
            self._can_send = type(error).__name__ in WOULD_BLOCK
        if not self._can_send:
            unsent.clear()

    def _hear(self, kind: int, stream: Stream, payload: bytes) -> None:
        if kind == frames.DATA and stream.sink and len(payload) <= stream.allowance:
            stream.allowance -= len(payload)
            stream.sink.take(payload)
        elif kind == frames.CREDIT and len(payload) == CREDIT_SIZE.size:
            stream.credit += CREDIT_SIZE.unpack(payload)[0]
            if stream.credit > window_of(stream.number):
                raise Error("the agent in the enclave does not follow the protocol")
        elif kind == frames.EXIT and payload:
            self._outcome = payload[0], payload[1:].decode(errors="replace")
        else:
            raise Error("the agent in the enclave does not follow the protocol")

    def _receive(self) -> bool:
        """Returns whether more may be waiting that poll() cannot see."""
        try:
            data = self._connection.recv(RECEIVE_SIZE)
        except OSError as error:
            if type(error).__name__ in WOULD_BLOCK:
                return False
            data = b""
        if not data:
            raise Error("the connection to the enclave was lost; its run may have ended")
        received, start = self._received, 0
        received += data
        while len(received) - start >= HEADER.size and not self._outcome:
            kind, number, _, size = HEADER.unpack_from(received, start)
            if size > MAX_FRAME_SIZE or number >= len(self._streams):
                raise Error("the agent in the enclave does not follow the protocol")
            if (end := start + HEADER.size + size) > len(received):
                break
            self._hear(kind, self._streams[number], bytes(received[end - size : end]))
            start = end
        del received[:start]
        return not self.is_plain

    def _read_input(self, descriptor: int) -> None:
        try:
            data = os.read(descriptor, self._streams[frames.INPUT].credit)
        except BlockingIOError:
            return
        except OSError:  # a terminal that has hung up, or is another job's
            data = b""
        if data:
            self.send(frames.INPUT, data)
        else:
            self.put(frames.END, frames.INPUT)
            self._input = None

    def run(self, entries: Iterable[tuple[str, str]], source: int | None) -> tuple[int, str]:
        """Does the job, with `source` for its input. Returns its status and any line about it."""
        if len(request := frames.pack_entries(entries)) > MAX_FRAME_SIZE:
            raise Error(f"the command and its variables take over {MAX_FRAME_SIZE >> 10} KiB")
        self.put(frames.START, 0, request)
        self._input, has_more = source, True
        self._connection.setblocking(False)
        busy = [each for each in self._streams if each.sink or each.number == frames.INPUT]
        line, beat_at = self._connection.fileno(), time.monotonic() + HEARTBEAT_SECONDS
        while not self._outcome:
            if (now := time.monotonic()) >= beat_at:
                beat_at = now + HEARTBEAT_SECONDS
                if not self._unsent:
                    self.put(frames.CREDIT, frames.OUTPUT, CREDIT_SIZE.pack(0))
            for stream in busy:
                if stream.backlog or stream.owed:
                    self._frame_backlog(stream)
            self._flush()
            poll = select.poll()
            poll.register(line, select.POLLIN | (select.POLLOUT if self._unsent else 0))
            poll.register(self._doorbell, select.POLLIN)
            if self._input is not None and self._streams[frames.INPUT].credit:
                poll.register(self._input, select.POLLIN)
            ready = dict(poll.poll(0 if has_more else 1000 * (beat_at - now)))
            if self._input is not None and self._input in ready:
                self._read_input(self._input)
            if self._doorbell in ready:
                os.eventfd_read(self._doorbell)
                while not self._calls.empty():
                    self._calls.get()()
            if has_more or ready.get(line, 0) & ~select.POLLOUT:
                has_more = self._receive()
        return self._outcome


class Output:
    """Writes a stream to one of our descriptors, which others share and so must stay blocking."""

    def __init__(self, session: Session, number: int, descriptor: int) -> None:
        self._session, self._number, self._descriptor = session, number, descriptor
        self._pieces: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write_all, daemon=True)
        self._failure: OSError | None = None
        session.connect(number, self)
        self._thread.start()

    def take(self, data: bytes) -> None:
        if data:
            self._pieces.put(data)

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            with contextlib.suppress(BlockingIOError):
                rest = rest[os.write(self._descriptor, rest) :]
            if rest:
                select.select([], [self._descriptor], [])

    def _write_all(self) -> None:
        written = 0
        try:
            while data := self._pieces.get():
                self._write(data)
                written += len(data)
                if written >= window_of(self._number) // 4:
                    self._session.call_soon(self._crediting(written))
                    written = 0
        except OSError as error:
            self._failure = error
            self._session.call_soon(self._raise_failure)

    def _crediting(self, size: int) -> Callable[[], None]:
        return lambda: self._session.give_credit(self._number, size)

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure

    def finish(self) -> None:
        self._pieces.put(b"")
        self._thread.join()
        self._raise_failure()
