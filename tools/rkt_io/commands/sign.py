# SPDX-License-Identifier: GPL-2.0
"""rkt-io sign"""

import argparse
from pathlib import Path

from . import Commands, add_command


def run(arguments: argparse.Namespace) -> None:
    from ..production.bundle import write_bundle
    from ..production.configuration import read_configuration

    configuration = read_configuration(arguments.configuration)
    print(write_bundle(configuration, arguments.key, arguments.output).identity.mrenclave.hex())


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "sign",
        "make a production enclave from a configuration",
        run,
        "Writes a bundle for `rkt-io-run --signed`, and prints its MRENCLAVE. The host can read "
        "a bundle, so the configuration must hold no secrets.",
    )
    parser.add_argument("configuration", metavar="CONFIG.toml", type=Path, help="what to run")
    parser.add_argument(
        "--key",
        metavar="KEY.pem",
        type=Path,
        required=True,
        help="the signing key, from `openssl genrsa -3 -out KEY.pem 3072`",
    )
    parser.add_argument(
        "-o", "--output", metavar="APP.signed", type=Path, required=True, help="the bundle to write"
    )
