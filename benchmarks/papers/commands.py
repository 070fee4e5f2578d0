# SPDX-License-Identifier: GPL-2.0
"""Starts programs and prints each command first, so that the log shows how to repeat a run."""

import shlex
import textwrap
from collections.abc import Sequence

from fairness import choose_reno
from rkt_io.host import Argument
from support.netns import Namespace
from support.process import Process

# For any one step. The longest is the generic AES on a slow disk, or a gigabyte through mcrypt.
TIMEOUT = 1800


def show(command: Sequence[Argument] | str, prompt: str = "$") -> None:
    text = command if isinstance(command, str) else shlex.join(map(str, command))
    print(textwrap.indent(textwrap.dedent(text).strip(), f"    {prompt} "), flush=True)


def start(*command: Argument) -> Process:
    show(command)
    return Process(command)


def run(*command: Argument) -> str:
    """The standard output of a command that must succeed."""
    with start(*command) as process:
        return process.wait(TIMEOUT).check().stdout


class ShownNamespace(Namespace):
    def __init__(self) -> None:
        super().__init__()
        choose_reno(self)

    def run(self, name: Argument, *arguments: Argument, timeout: float | None = 60) -> str:
        show((name, *arguments), f"netns {self.pid} $")
        return super().run(name, *arguments, timeout=timeout)
