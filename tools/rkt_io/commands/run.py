# SPDX-License-Identifier: GPL-2.0
"""`rkt-io run`: starts a debug enclave from the configuration of a production one."""

import argparse
import fcntl
import os
from pathlib import Path

from ..installation import BIN
from ..production.delivery import add_secret_options, gather_secrets, pack_delivery
from ..production.records import INSTANCE_PLACEHOLDER, Tag
from ..settings import settings
from . import Commands, add_command

FIRST_FREE_DESCRIPTOR = 3


def inherited_file(data: bytes) -> int:
    """A file in memory, which the loader will find open."""
    with open(os.memfd_create("rkt-io"), "w+b") as file:
        file.write(data)
        file.seek(0)
        return fcntl.fcntl(file, fcntl.F_DUPFD, FIRST_FREE_DESCRIPTOR)


def run(arguments: argparse.Namespace) -> None:
    from ..production.configuration import read_configuration

    # The secrets' options may stand among the loader's, which go on to it as they are.
    secrets_only = type(arguments.parser)(arguments.parser.prog, add_help=False, allow_abbrev=False)
    add_secret_options(secrets_only)
    arguments, for_loader = secrets_only.parse_known_args(arguments.for_loader, arguments)
    if {"-h", "--help"} & set(for_loader):
        arguments.parser.print_help()
        return
    configuration = read_configuration(arguments.configuration)
    gathered = gather_secrets(configuration, arguments.disk_key, arguments.secret)
    secrets = list(gathered.disk_keys.values())
    if names := configuration.texts(Tag.TLS_NAME):
        from ..production.attested import files_for_debugging

        secrets += files_for_debugging(
            [name.replace(INSTANCE_PLACEHOLDER, "debug") for name in names]
        )
    secrets += gathered.values.values()
    files = [f"--configuration-fd={inherited_file(configuration.items)}"]
    if secrets:
        files.append(f"--delivery-fd={inherited_file(pack_delivery(secrets))}")
    os.execv(BIN / "rkt-io-run", ["rkt-io-run", *files, *for_loader])


def register(commands: Commands) -> None:
    try:
        flags = ", ".join(f"--{row.flag}" for row in settings() if row.is_hosts)
    except FileNotFoundError:
        # pip installs no loader, and the commands that need none must work all the same.
        flags = "options for devices"
    parser = add_command(
        commands,
        "run",
        "start a debug enclave from a configuration",
        run,
        "It has the settings that `rkt-io sign` would sign, but shows its output, says why it "
        "fails, and waits for no owner. It is open to its host, and so are the keys and secrets "
        "that you give it.",
    )
    parser.usage = "%(prog)s CONFIG.toml [OPTIONS] IMAGE"
    parser.set_defaults(parser=parser)
    parser.add_argument("configuration", metavar="CONFIG.toml", type=Path, help="what to run")
    parser.add_argument(
        "for_loader",
        metavar="IMAGE",
        nargs=argparse.REMAINDER,
        help=f"the root disk, after any of rkt-io-run's {flags}",
    )
    add_secret_options(parser)
