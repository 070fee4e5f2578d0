# SPDX-License-Identifier: GPL-2.0
"""Clients of a named run, started as a user would."""

import contextlib
import os
import select
import statistics
import subprocess
import termios
import time
from collections.abc import Iterator, Sequence

from rkt_io.host import Argument, Error
from support.runtime import BUILD

RKT_IO = BUILD / "bin/rkt-io"
KEYS = 200
# Longer than an idle CPU spins, so that each key finds everything asleep, as a person's would.
PAUSE_SECONDS = 0.005
TIMEOUT = 60


class Keyboard:
    """Our end of a terminal, and the process at the other."""

    def __init__(self, descriptor: int, pid: int) -> None:
        self._descriptor, self.pid = descriptor, pid

    def type(self, text: str) -> None:
        os.write(self._descriptor, text.encode())

    def expect(self, text: str) -> None:
        shown = b""
        while text.encode() not in shown:
            if not select.select([self._descriptor], [], [], TIMEOUT)[0]:
                raise Error(f"the terminal shows {shown!r}, and not {text!r}")
            shown += os.read(self._descriptor, 1 << 16)

    def echo_ms(self) -> float:
        """The median time until the shell has echoed a key."""
        times = []
        for _ in range(KEYS):
            time.sleep(PAUSE_SECONDS)
            start = time.monotonic()
            self.type("x")
            self.expect("x")
            times.append(time.monotonic() - start)
        return 1000 * statistics.median(times)


@contextlib.contextmanager
def at_prompt(command: Sequence[Argument]) -> Iterator[Keyboard]:
    """The command has shown the prompt of root's shell, on a terminal of its own."""
    ours, device = os.openpty()
    try:
        # So that the line is never drawn again.
        termios.tcsetwinsize(device, (24, 2 * KEYS))
        words = ["setsid", "--ctty", *command]
        with subprocess.Popen(words, stdin=device, stdout=device, stderr=device) as process:
            try:
                (keyboard := Keyboard(ours, process.pid)).expect("# ")
                yield keyboard
            finally:
                process.kill()
    finally:
        os.close(ours)
        os.close(device)


def attach_command(name: str, tools: Argument, *words: Argument) -> list[Argument]:
    return [RKT_IO, "attach", name, "--tools", tools, *words]
