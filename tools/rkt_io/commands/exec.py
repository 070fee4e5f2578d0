# SPDX-License-Identifier: GPL-2.0
"""rkt-io exec: runs a command of the program's image, beside the program."""

import argparse

from ..runs.options import add_command_options, command_entries, parse_command
from . import Commands, add_command


def run(arguments: argparse.Namespace) -> int:
    from ..runs.jobs import run_command

    if not (command := parse_command(arguments)):
        arguments.parser.error("no command given")
    entries = [("job", "exec"), *command_entries(arguments, command)]
    return run_command(arguments, entries, arguments.tty)


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "exec",
        "run a command in a running enclave",
        run,
        "It has the program's files, user, folder and variables, and what it starts ends with it. "
        "The status is the command's, 128 plus a signal, 126 or 127 if it cannot run, or 125 if "
        "rkt-io fails.",
    )
    parser.usage = "%(prog)s [OPTIONS] NAME COMMAND..."
    add_command_options(parser, "give it a terminal")
