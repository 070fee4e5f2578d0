# SPDX-License-Identifier: GPL-2.0
"""rkt-io ps: lists the user's named runs."""

import argparse
import shlex

from ..host import printable
from ..runs import sockets
from . import Commands, add_command

PATIENCE_SECONDS = 1
HEADINGS = ("NAME", "PID", "KIND", "STATE", "UP", "PROGRAM")


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:.0f}s"


def row_of(name: str) -> tuple[str, ...] | None:
    try:
        facts = sockets.describe(name, PATIENCE_SECONDS)
    except sockets.NoSuchRun:
        return None
    except (TimeoutError, BlockingIOError):
        return (name, "-", "-", "not answering", "-", "-")
    kind = facts["kind"][0] + (", emulated" if facts["sgx"] == ["emulated"] else "")
    program = shlex.join(facts.get("bundle") or facts.get("argument") or facts["image"])
    age = duration(float(facts["seconds"][0]))
    return (name, facts["pid"][0], kind, facts["state"][0], age, printable(program))


def run(arguments: argparse.Namespace) -> None:
    rows = list(filter(None, map(row_of, sockets.names())))
    if arguments.quiet:
        print("".join(f"{row[0]}\n" for row in rows), end="")
        return
    widths = [max(map(len, column)) for column in zip(HEADINGS, *rows, strict=True)]
    for row in (HEADINGS, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "ps",
        "list your running enclaves",
        run,
        "Those that were started with --name. Their sockets are in /tmp/rkt-io-UID, or in the "
        "folder that RKT_IO_RUNS names.",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="print only the names")
