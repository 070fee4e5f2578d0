# SPDX-License-Identifier: GPL-2.0
"""rkt-io gdb: starts gdb on rkt-io-run, with the script that knows the enclave."""

import argparse
import os
import signal

from ..host import Error, find_program
from ..installation import BIN, LIB
from . import Commands, add_command

# With one CPU, a task that is being stepped cannot move to another of gdb's threads.
DEFAULTS = ("--sgx", "emulated", "--cpus", "1", "--debugger")


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "gdb",
        "debug a program and the enclave's kernel with gdb",
        run,
        "Put -- before the words for rkt-io-run if they start with an option.",
    )
    parser.add_argument(
        "-ex", "--ex", dest="steps", action="append", default=[], metavar="COMMAND",
        help="have gdb run this command first; repeatable",
    )  # fmt: skip
    parser.add_argument(
        "-batch", "--batch", action="store_true", help="leave gdb after those commands"
    )
    parser.add_argument("--attach", type=int, metavar="PID", help="attach to this rkt-io-run")
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="...",
        help="the options, image, program and arguments, as for rkt-io-run",
    )  # fmt: skip


def run(arguments: argparse.Namespace) -> None:
    words = arguments.words[arguments.words[:1] == ["--"] :]
    if bool(words) == (arguments.attach is not None):
        raise Error("give either an image and a program, or --attach PID")
    if arguments.attach is not None and not os.path.exists(f"/proc/{arguments.attach}"):
        raise Error(f"there is no process {arguments.attach}")
    command = [str(find_program("gdb")), "-q", "-x", str(LIB / "gdb_script.py")]
    command += ["-batch"] * arguments.batch
    for step in arguments.steps:
        command += ["-ex", step]
    if words:
        command += ["--args", str(BIN / "rkt-io-run"), *DEFAULTS, *words]
    else:
        # gdb would stop for each of the emulator's signals that comes before the script is read.
        command += ["-iex", "handle SIGILL SIGSEGV SIGSYS nostop noprint pass"]
        command += ["-p", str(arguments.attach)]
    # Python ignores these, and the debugged process would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)
