# SPDX-License-Identifier: GPL-2.0
"""rkt-io stop: ends a named run, and waits until its images are free."""

import argparse
import contextlib
import socket
import sys

from ..host import Error
from ..production.options import seconds
from ..runs import sockets
from ..runs.options import add_name
from . import Commands, add_command

# For closing the disks, and for a key service to confirm that.
CLOSING_SECONDS = 30


def has_ended(connection: socket.socket, timeout: float) -> bool:
    connection.settimeout(timeout)
    try:
        with contextlib.suppress(ConnectionError):
            connection.recv(1)
    except TimeoutError:
        return False
    return True


def run(arguments: argparse.Namespace) -> None:
    name = arguments.name
    try:
        with sockets.request(name, "stop", CLOSING_SECONDS) as connection:
            if has_ended(connection, arguments.timeout):
                return
            print(
                f"rkt-io: {name} did not stop in {arguments.timeout:g} s; killing its program",
                file=sys.stderr,
            )
            with contextlib.suppress(sockets.NoSuchRun):
                sockets.request(name, "kill", CLOSING_SECONDS).close()
            if not has_ended(connection, CLOSING_SECONDS):
                raise Error(f"{name} has not closed its disks in {CLOSING_SECONDS} s; it goes on")
    except TimeoutError:
        raise Error(f"{name} does not answer; it may be suspended") from None


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "stop",
        "stop a running enclave",
        run,
        "The program gets its stop signal, and is killed if it stays. Either way the disks are "
        "closed cleanly before this returns.",
    )
    add_name(parser)
    parser.add_argument(
        "-t",
        "--timeout",
        metavar="SECONDS",
        type=seconds,
        default=10,
        help="how long the program may take (default: 10)",
    )
