# SPDX-License-Identifier: GPL-2.0
"""rkt-io logs: prints what a running enclave's program has written lately."""

import argparse

from ..runs.options import add_door_options, add_name
from . import Commands, add_command


def run(arguments: argparse.Namespace) -> int:
    from ..runs.jobs import run_reading

    return int(run_reading(arguments, [("job", "logs"), *[("follow", "")] * arguments.follow]) != 0)


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "logs",
        "print a running enclave's recent output",
        run,
        "That is the last 256 KiB of the program's standard output and error, together. The "
        "enclave keeps them, also if they lead nowhere.",
    )
    add_name(parser)
    parser.add_argument("-f", "--follow", action="store_true", help="go on until the program ends")
    add_door_options(parser)
