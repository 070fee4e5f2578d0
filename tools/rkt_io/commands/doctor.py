# SPDX-License-Identifier: GPL-2.0
"""rkt-io doctor: prints what this host offers, what is missing, and how to get it."""

import argparse

from ..doctor import print_report
from ..doctor.machine import Machine
from . import Commands, add_command


def register(commands: Commands) -> None:
    add_command(
        commands,
        "doctor",
        "show what this host offers, what is missing, and how to get it",
        run,
        "It changes nothing. The status is 1 if not even an emulated enclave can run.",
    )


def run(_: argparse.Namespace) -> int:
    return print_report(Machine())
