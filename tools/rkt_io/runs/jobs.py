# SPDX-License-Identifier: GPL-2.0
"""Runs a job in an enclave as if it were this process: with its streams, terminal and signals."""

import argparse
import contextlib
import os
import signal
import sys
import termios
import tty
from collections.abc import Callable, Iterator, Sequence

from ..host import Error, printable
from . import frames
from .door import entered
from .session import Output, Session

Entries = list[tuple[str, str]]

STDIN, STDOUT, STDERR = range(3)
PASSED_SIGNALS = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2),
)
# As for rkt-io-run: so many requests to end, and we hang up.
REQUESTS_TO_HANG_UP = 3


def window() -> tuple[int, int]:
    return termios.tcgetwinsize(STDIN)


@contextlib.contextmanager
def handled(
    number: int, handler: Callable[[int, object], None] | signal.Handlers
) -> Iterator[None]:
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


@contextlib.contextmanager
def raw_terminal(session: Session) -> Iterator[None]:
    def resize(*_: object) -> None:
        session.call_soon(lambda: session.put(frames.RESIZE, 0, frames.WINDOW_SIZE.pack(*window())))

    settings = termios.tcgetattr(STDIN)
    # What was typed ahead is kept.
    tty.setraw(STDIN, termios.TCSADRAIN)
    try:
        with handled(signal.SIGWINCH, resize):
            resize()
            yield
    finally:
        with contextlib.suppress(termios.error):  # it has hung up
            termios.tcsetattr(STDIN, termios.TCSADRAIN, settings)


@contextlib.contextmanager
def passed_signals(session: Session) -> Iterator[None]:
    requests = 0

    def pass_on(number: int, _frame: object) -> None:
        nonlocal requests
        requests += number in (signal.SIGINT, signal.SIGTERM)
        if requests >= REQUESTS_TO_HANG_UP:
            raise Error(f"asked {requests} times to stop; hanging up on the command")
        session.call_soon(lambda: session.put(frames.SIGNAL, 0, bytes([number])))

    with contextlib.ExitStack() as stack:
        for number in PASSED_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                stack.enter_context(handled(number, pass_on))
        yield


def finish(outputs: Sequence[Output], status: int, line: str) -> int:
    for output in outputs:
        output.finish()
    if line:
        print(f"rkt-io: {printable(line)}", file=sys.stderr)
    return status


def open_outputs(session: Session) -> list[Output]:
    return [Output(session, frames.OUTPUT, STDOUT), Output(session, frames.ERRORS, STDERR)]


def run_reading(arguments: argparse.Namespace, entries: Entries) -> int:
    """For a job without input or signals."""
    with entered(arguments) as connection:
        session = Session(connection)
        outputs = open_outputs(session)
        outcome = session.run(entries, None)
    return finish(outputs, *outcome)


def run_command(
    arguments: argparse.Namespace,
    entries: Entries,
    has_terminal: bool,
    prepare: Callable[[Session], None] | None = None,
) -> int:
    if has_terminal and not os.isatty(STDIN):
        raise Error("--tty needs a terminal on standard input")
    with entered(arguments) as connection, contextlib.ExitStack() as stack:
        session = Session(connection)
        outputs = open_outputs(session)
        if prepare:
            prepare(session)
        stack.enter_context(passed_signals(session))
        if has_terminal:
            rows, columns = window()
            entries = [*entries, ("terminal", f"{rows} {columns} {os.environ.get('TERM', '')}")]
            stack.enter_context(raw_terminal(session))
        else:
            # In the background, the command gets no input, and we are not stopped for asking.
            stack.enter_context(handled(signal.SIGTTIN, signal.SIG_IGN))
        status, line = session.run(entries, STDIN)
        if has_terminal:
            finish(outputs, status, "")
    return finish(outputs, status, line)
