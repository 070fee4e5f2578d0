# SPDX-License-Identifier: GPL-2.0
"""rkt-io keys: sets up, runs and administers a key service. keys/ does the work."""

import argparse
import contextlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..host import Error
from ..keys.protocol import INSTANCE, MAX_INSTANCE_SIZE
from ..production.delivery import add_secret_options
from ..production.options import add_evidence_options, host_with_port, risks_of
from ..values import BadValue
from . import Action, Commands, add_command, subcommands

if TYPE_CHECKING:
    from ..keys.database import Database
    from ..keys.folder import Folder

UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
# A run asks every 2 s, and must hear of a renewal before the old certificate ends.
LEAST_LIFETIME, MOST_LIFETIME = 6, 3650 * UNIT_SECONDS["d"]
MRENCLAVE_START = re.compile(r"[0-9a-fA-F]{8,64}")


def instance(text: str) -> str:
    if not INSTANCE.fullmatch(text):
        raise BadValue(
            f"{text!r} is not up to {MAX_INSTANCE_SIZE} letters, digits, _, . and -, "
            "with a letter or digit first"
        )
    return text


def database_url(text: str) -> str:
    # It may hold a password, so the message leaves it out.
    if not text.startswith(("postgresql://", "postgres://")):
        raise BadValue("expected a URL such as postgresql://USER@HOST/DATABASE")
    return text


def lifetime(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9}) ?([smhd])", text.strip().lower())
    seconds = int(found[1]) * UNIT_SECONDS[found[2]] if found else 0
    if not LEAST_LIFETIME <= seconds <= MOST_LIFETIME:
        raise BadValue(
            f"{text!r} is not a time from {LEAST_LIFETIME}s to 3650d, such as 12h or 90d"
        )
    return seconds


@contextlib.contextmanager
def opened(arguments: argparse.Namespace) -> Iterator[tuple["Database", "Folder"]]:
    from ..keys.folder import Folder
    from ..keys.storage import open_database

    folder = Folder(arguments.folder)
    database = open_database(folder.path, folder.public_key, arguments.database)
    with contextlib.closing(database):
        yield database, folder


def run_init(arguments: argparse.Namespace) -> None:
    from ..keys import folder

    print(folder.create(arguments.folder))


def run_add(arguments: argparse.Namespace) -> None:
    from ..keys import registry
    from ..production.bundle import read_bundle

    with opened(arguments) as service:
        bundle = read_bundle(arguments.bundle)
        added = registry.add(
            *(*service, arguments.instance, bundle, arguments.disk_key, arguments.secret),
            formats_disks=arguments.format,
            shared_names=[name.strip().lower() for name in arguments.share_tls_name],
        )
    for warning in added.warnings:
        print(f"rkt-io: warning: {warning}", file=sys.stderr)
    if added.wireguard_key:
        print(added.wireguard_key)


def run_serve(arguments: argparse.Namespace) -> None:
    risks = risks_of(arguments)
    from ..keys import server
    from ..production.evidence import obtain_collateral

    if isinstance(risks.collateral, Path):
        obtain_collateral(risks.collateral, b"")
    with opened(arguments) as service:
        if risks.accept_emulated:
            print("rkt-io: warning: anybody can claim to be an emulated enclave", file=sys.stderr)
        server.serve(*service, arguments.listen, risks, arguments.certificate_lifetime)


def run_accept(arguments: argparse.Namespace) -> None:
    from ..keys import registry

    with opened(arguments) as (database, _):
        registry.accept(database, arguments.instance, cancel=arguments.cancel)


def run_list(arguments: argparse.Namespace) -> None:
    from ..keys import registry

    with opened(arguments) as service:
        print(json.dumps(registry.describe(*service, arguments.instance), indent=2))


def run_log(arguments: argparse.Namespace) -> None:
    from ..keys import audit, outputs

    with opened(arguments) as (database, folder):
        for line in (
            outputs.lines(database, folder, arguments.instance)
            if arguments.output
            else audit.lines(database, arguments.instance)
        ):
            print(line)


def run_retire(arguments: argparse.Namespace) -> None:
    from ..keys import registry
    from ..production.bundle import read_bundle

    named: str = arguments.bundle or ""
    if not named and not arguments.instance:
        raise Error("name the bundle to retire, or with --instance an instance, or both")
    if named and (Path(named).exists() or not MRENCLAVE_START.fullmatch(named)):
        named = read_bundle(Path(named)).identity.mrenclave.hex()
    with opened(arguments) as (database, _):
        for entry in registry.retire(database, arguments.instance, named.lower()):
            print(entry)


def run_remove(arguments: argparse.Namespace) -> None:
    from ..keys import registry

    with opened(arguments) as (database, _):
        registry.remove(database, arguments.instance)


def register(commands: Commands) -> None:
    group = subcommands(
        add_command(
            commands,
            "keys",
            "run a key service, which starts enclaves without a person",
            None,
            "It gives verified enclaves their keys, and refuses old copies and forks of their "
            "disks. It belongs on a machine that the owner trusts.",
        )
    )

    def command(name: str, summary: str, run: Action, details: str) -> argparse.ArgumentParser:
        parser = add_command(group, name, summary, run, details)
        parser.add_argument("folder", metavar="DIR", type=Path, help="the service's folder")
        if run is not run_init:
            parser.add_argument(
                "--database",
                metavar="URL",
                type=database_url,
                help="move the records to this PostgreSQL, or find them there; DIR remembers it",
            )
        return parser

    def add_instance(parser: argparse.ArgumentParser, what: str, required: bool = False) -> None:
        parser.add_argument(
            "--instance", metavar="NAME", type=instance, required=required, help=what
        )

    command(
        "init",
        "make a key service's folder",
        run_init,
        "Prints the public key for [owner]. Clients that use TLS need DIR/ca.pem.",
    )

    parser = command(
        "add",
        "let a bundle start as an instance",
        run_add,
        "A new instance's disks are accepted as its first start finds them. One that exists keeps "
        "its disks, and the keys and secrets that are not given again. Prints the instance's "
        "WireGuard public key, if the bundle has a tunnel.",
    )
    parser.add_argument("bundle", metavar="APP.signed", type=Path, help="your own copy")
    add_instance(parser, "one set of disks and keys, which one enclave at a time may have", True)
    add_secret_options(parser)
    parser.add_argument(
        "--format",
        action="store_true",
        help="draw a key for each fresh disk that has none, and have its first start format it",
    )
    parser.add_argument(
        "--share-tls-name",
        metavar="NAME",
        action="append",
        default=[],
        help="let it have this name although another instance has, so that either passes for both",
    )

    parser = command("serve", "serve starts and anchors", run_serve, "Runs until it is stopped.")
    parser.add_argument(
        "--listen",
        metavar="HOST:PORT",
        type=host_with_port,
        action="append",
        required=True,
        help="for both TCP and UDP; [::]:PORT is every address",
    )
    add_evidence_options(parser, "give the secrets to anybody who claims to be an emulated enclave")
    parser.add_argument(
        "--certificate-lifetime",
        metavar="TIME",
        type=lifetime,
        default="90d",
        help="of certificates for TLS, which are renewed after a third of it (default: 90d)",
    )

    parser = command(
        "accept",
        "take an instance's disks as its next start finds them",
        run_accept,
        "For a restored backup, or after `rkt-io image put`. The host chooses what it finds.",
    )
    add_instance(parser, "whose disks", True)
    parser.add_argument(
        "--cancel", action="store_true", help="take that back, if no start has come"
    )

    parser = command("list", "describe the instances", run_list, "Prints JSON.")
    add_instance(parser, "only this one")

    parser = command("log", "print the audit log", run_log, "The oldest entry comes first.")
    add_instance(parser, "only this one's entries")
    parser.add_argument(
        "--output",
        action="store_true",
        help="print the last lines of runs that ended badly instead, which may hold secrets",
    )

    parser = command(
        "retire",
        "refuse a bundle from now on",
        run_retire,
        "An enclave that runs it is ended. `rkt-io keys add` allows it again.",
    )
    parser.add_argument(
        "bundle",
        metavar="APP.signed",
        nargs="?",
        help="or 8 or more digits of its MRENCLAVE (default: all of the instance's)",
    )
    add_instance(parser, "only for this one")

    parser = command(
        "remove",
        "forget a retired instance",
        run_remove,
        "Its keys are deleted, so a disk that was formatted for it can never be read again. Its "
        "name is then free for a new instance.",
    )
    add_instance(parser, "which one", True)
