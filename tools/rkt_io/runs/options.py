# SPDX-License-Identifier: GPL-2.0
"""The options of the commands that go through a run's door."""

import argparse
import os
from pathlib import Path

from ..production.options import add_evidence_options
from ..values import BadValue
from .sockets import run_name

STATUS_OWN_FAILURE = 125


def add_name(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", type=run_name, help="from `rkt-io-run --name`")


def add_door_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--via",
        metavar="COMMAND",
        help="reach another machine by this, such as 'ssh HOST'; it gets `rkt-io relay NAME` added",
    )
    add(
        "--signed",
        metavar="APP.signed",
        type=Path,
        help="for a production enclave: your own copy of its bundle, never one from the host",
    )
    add("--key", metavar="KEY.pem", type=Path, help="the private half of a key in [attach]")
    add("--instance", metavar="NAME", help="go in only if the key service started it as this")
    add_evidence_options(
        parser, "talk to anybody who claims to be an emulated enclave", required=False
    )


def variable(text: str) -> str:
    name, equals, _ = text.partition("=")
    if not name:
        raise BadValue("expected NAME or NAME=VALUE")
    if equals:
        return text
    if name not in os.environ:
        raise BadValue(f"{name} is not set here; write {name}=VALUE")
    return f"{name}={os.environ[name]}"


def not_empty(text: str) -> str:
    if not text:
        raise BadValue("it is empty")
    return text


def add_command_options(parser: argparse.ArgumentParser, terminal_help: str) -> None:
    """With NAME, and the words after it. parse_command() then separates those."""
    add_name(parser)
    parser.add_argument(
        "words", metavar="COMMAND", nargs=argparse.REMAINDER, help="with its arguments"
    )
    add = parser.add_argument
    add("-t", "--tty", action="store_true", help=terminal_help)
    add("-i", "--interactive", action="store_true", help="as in Docker; input is always passed on")
    add("-u", "--user", metavar="USER[:GROUP]", type=not_empty, help="by default the program's")
    add("-w", "--workdir", metavar="DIR", type=not_empty, help="the folder to start in")
    add(
        "-e",
        "--env",
        metavar="NAME[=VALUE]",
        type=variable,
        action="append",
        default=[],
        help="set a variable, by default to its value here",
    )
    add_door_options(parser)
    parser.set_defaults(parser=parser, failure_status=STATUS_OWN_FAILURE)


def parse_command(arguments: argparse.Namespace) -> list[str]:
    """Our options may also stand between NAME and the command, where argparse has left them."""
    words: list[str] = arguments.words
    if words and words[0].startswith("-"):
        # The pattern of a first word and a rest makes argparse stop at the command.
        rest = type(arguments.parser)(
            arguments.parser.prog, parents=[], add_help=False, allow_abbrev=False
        )
        for action in arguments.parser._actions:
            if action.option_strings:
                rest._add_action(action)
        rest.add_argument("words", nargs=argparse.REMAINDER)
        rest.format_help = arguments.parser.format_help
        words = rest.parse_args(words, arguments).words
    return words[1:] if words[:1] == ["--"] else words


def command_entries(arguments: argparse.Namespace, command: list[str]) -> list[tuple[str, str]]:
    entries = [("argument", word) for word in command]
    entries += [("variable", each) for each in arguments.env]
    given = {"user": arguments.user, "workdir": arguments.workdir}
    return entries + [(name, value) for name, value in given.items() if value]
