# SPDX-License-Identifier: GPL-2.0
"""The server's own lines on standard error."""

import contextlib
import sys
import time
from collections.abc import Iterable

from ..host import printable
from .audit import Entry


def say(text: str) -> None:
    # A reader that has gone must not stop the service.
    with contextlib.suppress(OSError):
        sys.stderr.write(f"rkt-io: {printable(text)}\n")
        sys.stderr.flush()


def say_entries(entries: Iterable[Entry]) -> None:
    for entry in entries:
        say(str(entry))


class Ration:
    """Allows a burst, and then one a second: for what strangers or an outage can cause at will."""

    def __init__(self, burst: int) -> None:
        self._burst, self._left, self._since = burst, float(burst), time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        self._left, self._since = min(self._left + now - self._since, self._burst), now
        if self._left < 1:
            return False
        self._left -= 1
        return True
