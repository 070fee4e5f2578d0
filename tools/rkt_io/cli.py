# SPDX-License-Identifier: GPL-2.0
"""The rkt-io command's entry point: parses the words, runs a subcommand, and reports a failure."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from . import __version__, commands
from .dependencies import advice_for
from .host import Error, printable

STATUS_FAILED = 1
STATUS_USAGE = 2


class Signalled(BaseException):
    """Unwinds the stack, so that unfinished work is taken back before the process dies."""

    def __init__(self, number: int) -> None:
        self.number = number


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, and lets options stand between the arguments."""

    _is_retrying = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Parse again if words are left over.

        In `image ls IMAGE -l PATH`, argparse takes the optional PATH for absent as soon as it meets
        the option. Its intermixed mode does not, but calls this method itself.
        """
        known, rest = super().parse_known_args(args, namespace)
        if not rest or self._is_retrying or namespace:
            return known, rest
        self._is_retrying = True
        try:
            return self.parse_known_intermixed_args(args)
        except TypeError:  # it has subcommands
            return known, rest
        finally:
            self._is_retrying = False

    def error(self, message: str) -> NoReturn:
        message = message.replace("ignored explicit argument", "it cannot have the value")
        complain(f"{message}; see `{self.prog} --help`")
        sys.exit(STATUS_USAGE)


def build_parser(first_word: str = "") -> argparse.ArgumentParser:
    """The parser of all subcommands, from which the manual pages and completion are made too.

    If `first_word` names one, it has only that, which saves importing the others.
    """
    parser = Parser(
        prog="rkt-io",
        description="Prepare what rkt-io-run needs to run a Linux program in an SGX enclave.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--version", action="version", version=f"rkt-io {__version__}", help="print the version"
    )
    choices = commands.subcommands(parser)
    files = sorted(os.listdir(commands.__path__[0]))
    names = [file[:-3] for file in files if file.endswith(".py") and file != "__init__.py"]
    for name in [first_word] if first_word in names and "_" not in first_word else names:
        importlib.import_module(f"{commands.__name__}.{name}").register(choices)
    return parser


def complain(message: str) -> None:
    print(f"rkt-io: {printable(message)}", file=sys.stderr)


def unwind(number: int, _frame: object) -> NoReturn:
    raise Signalled(number)


def die_of(number: int) -> int:
    """End by the signal itself, so that a shell that started us knows to stop too."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    return 128 + number


def main(words: Sequence[str] | None = None) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # An ignored signal stays ignored, as under nohup.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, unwind)
    words = sys.argv[1:] if words is None else words
    failed = STATUS_FAILED
    try:
        arguments = build_parser(words[0] if words else "").parse_args(words)
        # A command that passes on another's status has one of its own for a failure.
        failed = getattr(arguments, "failure_status", failed)
        status: int | None = arguments.run(arguments)
        sys.stdout.flush()
        return status or 0
    except Signalled as signalled:
        return die_of(signalled.number)
    except BrokenPipeError:
        return die_of(signal.SIGPIPE)
    except Error as error:
        complain(str(error))
    except ModuleNotFoundError as error:
        module = str(error.name).partition(".")[0]
        complain(f"this command needs the Python module {module}{advice_for(module)}")
    except OSError as error:
        subject = (
            f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        )
        complain(f"{subject}{error.strerror or error}")
    return failed
