# SPDX-License-Identifier: GPL-2.0
"""A shell that takes one script after another, in an enclave or natively."""

import contextlib
import textwrap
from collections.abc import Callable, Sequence

from meter import PRINT_EXITS, Cost, cpu_seconds, metered
from support.process import Process

TIMEOUT = 600
DONE = "[the script is done]"


class Shell:
    def __init__(
        self, process: Process, helpers: Sequence[int] = (), timeout: float = TIMEOUT
    ) -> None:
        """`helpers` are further processes that serve this side, such as its key service."""
        self.process, self.helpers, self.timeout = process, helpers, timeout

    def begin(self, script: str) -> Callable[[], str]:
        """Start a script. Returns a function that waits for it to succeed, and gives its output."""
        self.process.write(f"{{ :\n{textwrap.dedent(script)}\n}} </dev/null\nprintf '{DONE}'\n")

        def finish() -> str:
            self.process.wait_for(DONE, self.timeout)
            return self.process.take_output().partition(DONE)[0]

        return finish

    def do(self, script: str) -> str:
        return self.begin(script)()

    def exits(self) -> int | None:
        count = self.do(PRINT_EXITS)
        return int(count) if count else None

    def meter(self, *others: int) -> contextlib.AbstractContextManager[Cost]:
        """Counts the shell's process and all below it: for an enclave, its device process too."""
        return metered(lambda: cpu_seconds(self.process.pid, *self.helpers, *others), self.exits)
