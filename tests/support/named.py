# SPDX-License-Identifier: GPL-2.0
"""Runs that have a name, and clients at their door."""

import contextlib
import os
import socket
import sys
import tempfile
from collections.abc import Iterator, Sequence

from rkt_io.host import Argument
from rkt_io.runs import frames, sockets
from rkt_io.runs.door import read_hello, receive

from support import built
from support.process import Process, Result
from support.runtime import Enclave

# It ends at SIGTERM, and starts nothing.
IDLE = ("sh", "-c", "echo ready; exec sleep 1000000")
TIMEOUT = 60


@contextlib.contextmanager
def own_runs() -> Iterator[str]:
    """Names are then the caller's alone, also in the processes that it starts."""
    before = os.environ.get("RKT_IO_RUNS")
    with tempfile.TemporaryDirectory(prefix="rkt-io-") as folder:
        os.environ["RKT_IO_RUNS"] = folder
        try:
            yield folder
        finally:
            del os.environ["RKT_IO_RUNS"]
            if before is not None:
                os.environ["RKT_IO_RUNS"] = before


def client_command(*words: Argument) -> list[Argument]:
    return [sys.executable, built("bin/rkt-io"), *words]


def client(*words: Argument, stdin: bytes | None = None) -> Result:
    with Process(client_command(*words)) as process:
        return process.wait(TIMEOUT, stdin)


@contextlib.contextmanager
def named(
    name: str, image: Argument, *program: Argument, options: Sequence[Argument] = ()
) -> Iterator[Enclave]:
    """The program must print `ready`."""
    with Enclave(image, *(program or IDLE), options=("--name", name, *options)) as enclave:
        enclave.wait_for("ready")
        yield enclave


def knock(name: str) -> socket.socket:
    """A connection on which a debug enclave's agent waits for its request."""
    connection = sockets.request(name, "door", TIMEOUT)
    assert receive(connection, len(frames.AGENT_GREETING)) == frames.AGENT_GREETING
    read_hello(connection)
    return connection


def start_frame(job: str, *arguments: str) -> bytes:
    entries = [("job", job), *(("argument", each) for each in arguments)]
    return frames.frame(frames.START, 0, frames.pack_entries(entries))


def take_frame(connection: socket.socket) -> tuple[int, int, bytes]:
    """The kind, the stream and the bytes."""
    kind, stream, _, size = frames.HEADER.unpack(receive(connection, frames.HEADER.size))
    return kind, stream, receive(connection, size)


def shell(name: str, script: str) -> str:
    """The output of a script, without the cost of starting a client."""
    with knock(name) as connection:
        connection.sendall(start_frame("exec", "sh", "-c", script))
        output = b""
        while (frame := take_frame(connection))[0] != frames.EXIT:
            output += frame[2]
    assert frame[2] == b"\0", (frame, output)
    return output.decode()
