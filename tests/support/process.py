# SPDX-License-Identifier: GPL-2.0
"""A child process that has a deadline and leaves nothing behind."""

import contextlib
import os
import select
import selectors
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from rkt_io.host import Argument, Error


@dataclass
class Result:
    command: str
    # Negative if a signal killed the process itself.
    status: int
    stdout_bytes: bytes = field(repr=False)
    stderr: str
    # What --stats wrote.
    stats: dict[str, Any] = field(default_factory=dict)

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    def check(self) -> Self:
        if self.status:
            raise Error(f"status {self.status} from {self.command}\n{self.stdout}{self.stderr}")
        return self


class Process:
    """Leaving the `with` block kills the process and its group."""

    def __init__(
        self,
        command: Sequence[Argument],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.command = shlex.join(map(str, command))
        self.popen = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env=env,
            start_new_session=True,
        )
        self.pid = self.popen.pid
        self._seen = (bytearray(), bytearray())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: Any) -> None:
        self._kill()
        self.popen.__exit__(*details)

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)

    def send_signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def write(self, text: str) -> None:
        assert self.popen.stdin
        # If it has ended, the next wait shows why.
        with contextlib.suppress(BrokenPipeError):
            os.write(self.popen.stdin.fileno(), text.encode())

    def take_output(self) -> str:
        """What wait_for() has read of standard output since the last call."""
        output = self._seen[0].decode(errors="replace")
        self._seen[0].clear()
        return output

    def wait_for(self, text: str, timeout: float = 60) -> None:
        """Wait until standard output or error has shown `text`."""
        deadline = time.monotonic() + timeout
        assert self.popen.stdout and self.popen.stderr
        with selectors.DefaultSelector() as selector:
            selector.register(self.popen.stdout, selectors.EVENT_READ, self._seen[0])
            selector.register(self.popen.stderr, selectors.EVENT_READ, self._seen[1])
            while not any(text.encode() in seen for seen in self._seen):
                left = deadline - time.monotonic()
                if left <= 0 or not selector.get_map():
                    output = b"".join(self._seen).decode(errors="replace")
                    raise Error(f"no {text!r} from {self.command}\n{output}")
                for key, _ in selector.select(left):
                    if data := os.read(key.fd, 1 << 16):
                        key.data.extend(data)
                    else:
                        selector.unregister(key.fileobj)

    def wait(self, timeout: float = 60, stdin: bytes | None = None) -> Result:
        """Send `stdin`, close the input, and wait for the end. Raises when time runs out."""
        try:
            stdout, stderr = self.popen.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as expired:
            self._kill()
            output = b"".join((*self._seen, expired.stdout or b"", expired.stderr or b""))
            raise Error(
                f"still running after {timeout} s: {self.command}\n"
                + output.decode(errors="replace")
            ) from None
        return Result(
            self.command,
            self.popen.returncode,
            bytes(self._seen[0]) + stdout,
            (self._seen[1] + stderr).decode(errors="replace"),
        )


def family(pid: int) -> list[int]:
    """The process and all below it."""
    threads = Path(f"/proc/{pid}/task").glob("*/children")
    children = []
    for thread in threads:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            children += thread.read_text().split()
    return [pid, *(member for child in children for member in family(int(child)))]


def wait_for_death(pid: int) -> None:
    """Of any process, not only a child. Its files are closed by then."""
    with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid)) as gone:
        select.select([gone], [], [])


@contextlib.contextmanager
def stopped(pid: int) -> Iterator[None]:
    os.kill(pid, signal.SIGSTOP)
    try:
        for thread in Path(f"/proc/{pid}/task").glob("*/stat"):
            while thread.read_text().rpartition(")")[2].split()[0] != "T":
                time.sleep(0.001)
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def run(*command: Argument, timeout: float = 60, cwd: Path | None = None) -> Result:
    with Process(command, cwd=cwd) as process:
        return process.wait(timeout)
