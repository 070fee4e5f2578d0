# SPDX-License-Identifier: GPL-2.0
"""rkt-io relay: joins its standard streams to a run's socket, for a client on another machine."""

import argparse
import os

from ..installation import BIN
from ..runs.options import add_name
from . import Commands, add_command


def run(arguments: argparse.Namespace) -> None:
    os.execv(BIN / "rkt-io-relay", ["rkt-io", "relay", arguments.name])


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "relay",
        "be the far end of --via",
        run,
        "It needs no key, and of a production enclave it sees only TLS.",
    )
    add_name(parser)
