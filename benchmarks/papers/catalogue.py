# SPDX-License-Identifier: GPL-2.0
"""Lists all experiments, and parses the command line of reproduce.py, which chooses among them."""

import argparse
import socket
from collections.abc import Sequence
from pathlib import Path

from support.runtime import REPOSITORY

from . import attaching, servers, settings, slimming, storage, streams
from .experiment import Experiment

DESCRIPTION = """Run the experiments of the rkt-io, RAKIS, CNTR and VMSH papers, and write their
figures and index.html. A second run goes on where the first one stopped. Exits with 1 if a
panel failed."""


def all_experiments(quick: bool) -> list[Experiment]:
    modules = (storage, streams, servers, attaching, slimming)
    found = (each for module in modules for each in module.experiments(quick))
    return sorted(found, key=lambda experiment: experiment.name)


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    """The result has the chosen `experiments`, and the settings' `file` if there is one."""
    names = [panel.name for each in all_experiments(True) for panel in each.panels]
    own_file = f"{socket.gethostname()}.env"
    parser = argparse.ArgumentParser("reproduce.py", description=DESCRIPTION, allow_abbrev=False)
    add = parser.add_argument
    add("--quick", action="store_true", help="short runs on small data, in under 20 minutes")
    add("--only", action="append", metavar="PANEL,...", help=f"any of {', '.join(names)}")
    add("--results", type=Path, default=Path("results"), metavar="DIR", help="default: results")
    add("--rounds", type=int, metavar="N", help="runs of each system (default: 5, or 3 if quick)")
    add("--again", action="store_true", help="discard the earlier runs of these panels")
    add("--settings", dest="file", type=Path, help=f"default: {own_file}, here or in the checkout")
    add("--erase", default="", metavar="ADDRESS", help="allow overwriting the drive NVME_PCI_ID")
    arguments = parser.parse_args(words)

    wanted = {name.strip().lower() for each in arguments.only or names for name in each.split(",")}
    if unknown := sorted(wanted - set(names)):
        parser.error(f"no panel {unknown[0]!r}; there are {', '.join(names)}")
    arguments.experiments = [
        experiment
        for experiment in all_experiments(arguments.quick)
        if any(panel.name in wanted for panel in experiment.panels)
    ]
    if arguments.rounds is None:
        arguments.rounds = 3 if arguments.quick else 5
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        arguments.erase = arguments.erase and settings.pci_address(arguments.erase)
    except ValueError as error:
        parser.error(f"--erase {arguments.erase}: {error}")
    usual = (path for path in (Path(own_file), REPOSITORY / own_file) if path.exists())
    arguments.file = arguments.file or next(usual, None)
    return arguments
