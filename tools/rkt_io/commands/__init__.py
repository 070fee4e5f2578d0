# SPDX-License-Identifier: GPL-2.0
"""The subcommands of rkt-io. Every module here is one, and defines

    def register(commands: Commands) -> None:
        parser = add_command(commands, "name", "what it does", run)
        parser.add_argument(...)

`run` takes the parsed arguments, and returns an exit status, or None for 0. It fails by raising
host.Error. All modules are imported for `--help` and the manuals, so none may need more than the
standard library in order to be imported.
"""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = argparse._SubParsersAction

Action = Callable[[argparse.Namespace], int | None]


def add_command(
    commands: Commands, name: str, summary: str, run: Action | None, details: str = ""
) -> argparse.ArgumentParser:
    """`run` is None for a command that only groups others; see subcommands()."""
    parser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}. {details}".strip(),
        # An abbreviation that works today would stop working when an option is added.
        allow_abbrev=False,
    )
    if run:
        parser.set_defaults(run=run)
    return parser


def subcommands(parser: argparse.ArgumentParser) -> Commands:
    return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
