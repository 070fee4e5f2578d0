# SPDX-License-Identifier: GPL-2.0
"""Finds the sockets of named runs, and makes requests of their loaders.

src/loader/named/ is the other side, and its requests.h has the protocol.
"""

import contextlib
import os
import re
import socket
import stat
import struct
from collections.abc import Iterator

from ..host import Error
from ..values import BadValue

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}")
MAX_LINE_SIZE = 8192
CREDENTIALS = struct.Struct("iII")

# What a loader says of its run. Only `argument` comes more than once.
Facts = dict[str, list[str]]


class NoSuchRun(Error):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"you have no run called {name}; `rkt-io-run --name` gives one a name, "
            "and `rkt-io ps` lists them"
        )


def run_name(text: str) -> str:
    if not NAME.fullmatch(text):
        raise BadValue(f"{text!r} is not the name of a run; see `rkt-io ps`")
    return text


def folder_path() -> str:
    return os.environ.get("RKT_IO_RUNS") or f"/tmp/rkt-io-{os.geteuid()}"


@contextlib.contextmanager
def opened_folder() -> Iterator[tuple[str, int]]:
    """A short path to it, and its owner. Root may name another user's in RKT_IO_RUNS."""
    path = folder_path()
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(descriptor)
        is_chosen_by_root = not os.geteuid() and os.environ.get("RKT_IO_RUNS")
        if status.st_mode & 0o077 or not (status.st_uid == os.geteuid() or is_chosen_by_root):
            raise Error(f"other users can reach {path}, so its runs may be theirs")
        yield f"/proc/self/fd/{descriptor}", status.st_uid
    finally:
        os.close(descriptor)


def names() -> list[str]:
    """Some may be of runs that were killed."""
    with contextlib.suppress(FileNotFoundError), opened_folder() as (folder, _):
        found = []
        for name in sorted(os.listdir(folder)):
            with contextlib.suppress(FileNotFoundError):
                if NAME.fullmatch(name) and stat.S_ISSOCK(os.lstat(f"{folder}/{name}").st_mode):
                    found.append(name)
        return found
    return []


def connect(name: str, timeout: float | None = None) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        with opened_folder() as (folder, owner):
            connection.connect(f"{folder}/{name}")
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
        if CREDENTIALS.unpack(peer)[1] != owner:
            raise Error(f"{name} belongs to another user")
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        raise NoSuchRun(name) from None
    except BaseException:
        connection.close()
        raise
    return connection


def ask(connection: socket.socket, name: str, line: str) -> None:
    """Returns once the loader has accepted the request."""
    answer = b""
    # A loader that refuses may have hung up already.
    with contextlib.suppress(ConnectionError):
        connection.sendall(os.fsencode(f"{line}\n"))
    with contextlib.suppress(ConnectionError):
        while len(answer) < MAX_LINE_SIZE and (byte := connection.recv(1)) not in (b"", b"\n"):
            answer += byte
    if not answer:
        raise NoSuchRun(name)
    if answer.startswith(b"error "):
        raise Error(f"{name}: {os.fsdecode(answer.removeprefix(b'error '))}")
    if answer != b"ok":
        raise Error(f"{name}: expected rkt-io-run, but the answer is {os.fsdecode(answer[:60])!r}")


def request(name: str, line: str, timeout: float | None = None) -> socket.socket:
    """A connection on which the run's loader has accepted the request."""
    connection = connect(name, timeout)
    try:
        ask(connection, name, line)
    except BaseException:
        connection.close()
        raise
    return connection


def parse_entries(data: bytes) -> Facts:
    facts: Facts = {}
    for entry in data.split(b"\0")[:-1]:
        key, _, value = os.fsdecode(entry).partition("=")
        facts.setdefault(key, []).append(value)
    return facts


def describe(name: str, timeout: float) -> Facts:
    """Raises TimeoutError for a loader that is suspended, or is still building its enclave."""
    with request(name, "describe", timeout) as connection, connection.makefile("rb") as file:
        facts = parse_entries(file.read())
    if "epc_leaked_bytes" not in facts:
        raise NoSuchRun(name)
    return facts
