# SPDX-License-Identifier: GPL-2.0
"""rkt-io relay: joins its standard streams to a run's socket, for a client on another machine."""

import argparse
import contextlib
import os
import socket
import threading

from ..runs import sockets
from ..runs.options import add_name
from . import Commands, add_command

PIECE_SIZE = 1 << 18


def carry_input(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(0, PIECE_SIZE):
            connection.sendall(data)
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_WR)


def run(arguments: argparse.Namespace) -> None:
    with sockets.connect(arguments.name) as connection, contextlib.suppress(ConnectionError):
        threading.Thread(target=carry_input, args=(connection,), daemon=True).start()
        while data := connection.recv(PIECE_SIZE):
            while data:
                data = data[os.write(1, data) :]


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "relay",
        "be the far end of --via",
        run,
        "It needs no key, and of a production enclave it sees only TLS.",
    )
    add_name(parser)
