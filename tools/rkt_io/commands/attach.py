# SPDX-License-Identifier: GPL-2.0
"""rkt-io attach: runs a shell from another image beside the program, as CNTR does."""

import argparse
import contextlib
import itertools
import os
import sys
from pathlib import Path

from ..host import Error, printable
from ..runs import frames
from ..runs.disks import Choice, opened, parse_choice
from ..runs.jobs import STDIN, STDOUT, run_command
from ..runs.options import STATUS_OWN_FAILURE, add_command_options, command_entries, parse_command
from ..runs.session import Session
from . import Commands, add_command


def choices_of(arguments: argparse.Namespace) -> list[Choice]:
    """The tools first. A disk that is mounted inside another comes after it."""
    further: list[Choice] = sorted(arguments.disk, key=lambda choice: choice.at)
    if not arguments.tools:
        arguments.parser.error("--tools is required")
    if len(further) >= frames.MAX_DISKS:
        raise Error(f"at most {frames.MAX_DISKS - 1} disks can be attached beside the tools")
    for one, other in itertools.pairwise(further):
        if one.at == other.at:
            raise Error(f"two disks are to be mounted at {one.at}")
    return [Choice(arguments.tools, "/", False), *further]


def run(arguments: argparse.Namespace) -> int:
    command = parse_command(arguments)
    entries = [("job", "attach"), *command_entries(arguments, command)]
    entries += [("write", "")] * arguments.write
    has_terminal = arguments.tty or (not command and os.isatty(STDIN) and os.isatty(STDOUT))
    with contextlib.ExitStack() as stack:
        disks = [stack.enter_context(opened(each)) for each in choices_of(arguments)]

        def serve(session: Session) -> None:
            for number, disk in enumerate(disks, frames.FIRST_DISK):
                disk.serve(session, number)

        entries += [disk.entry() for disk in disks]
        status = run_command(arguments, entries, has_terminal, serve)
    for disk in disks:
        if disk.failure:
            line = f"{disk.choice.path}: {disk.failure.strerror}"
            print(f"rkt-io: {printable(line)}", file=sys.stderr)
            status = status or STATUS_OWN_FAILURE
    return status


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "attach",
        "open a shell from an image of tools in a running enclave",
        run,
        "It sees the program's processes and network, and its files at /var/lib/cntr. The images "
        "stay on this machine, and changes to the tools are lost at the end. Without COMMAND it "
        "is bash or sh. The status is as for `rkt-io exec`.",
    )
    parser.usage = "%(prog)s NAME --tools TOOLS.img [OPTIONS] [COMMAND...]"
    add = parser.add_argument
    add("--tools", metavar="TOOLS.img", type=Path, help="the shell's root; it is not written to")
    add("--write", action="store_true", help="make /var/lib/cntr as writable as for the program")
    add(
        "--disk",
        metavar="FILE,at=DIR[,ro]",
        type=parse_choice,
        action="append",
        default=[],
        help="also mount this image for the shell; ,, is a comma",
    )
    add_command_options(parser, "give it a terminal, as a shell on ours has anyway")
