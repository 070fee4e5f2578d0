# SPDX-License-Identifier: GPL-2.0
"""rkt-io verify: checks by its certificate's quote that a TLS server is a bundle's enclave."""

import argparse
import base64
import hashlib
import socket
import ssl
import sys
from pathlib import Path

from ..host import Error
from ..production.options import add_evidence_options, host_with_port, risks_of, seconds
from . import Commands, add_command


def fetch_certificate(address: tuple[str, int], timeout: float) -> bytes:
    """The handshake proves that the server has its key. The quote says whose that is."""
    from ..production.channel import reason

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        with (
            socket.create_connection(address, timeout) as connection,
            context.wrap_socket(connection, server_hostname=address[0]) as session,
        ):
            return session.getpeercert(binary_form=True) or b""
    except (socket.gaierror, UnicodeError) as error:
        raise Error(f"cannot find {address[0]}: {error.args[-1]}") from None
    except OSError as error:
        raise Error(f"no TLS from {address[0]} port {address[1]}: {reason(error)}") from None


def run(arguments: argparse.Namespace) -> None:
    risks = risks_of(arguments)
    from ..production import attested, evidence
    from ..production.bundle import read_bundle

    bundle = read_bundle(arguments.bundle)
    certificate = attested.parse(fetch_certificate(arguments.address, arguments.timeout))
    policy = risks.policy_for(bundle.identity)
    found = evidence.appraise(certificate.quote, policy, certificate.report_data)
    for doubt in evidence.doubts(found):
        print(f"rkt-io: warning: {doubt}", file=sys.stderr)
    print(f"sha256//{base64.b64encode(hashlib.sha256(certificate.key_der).digest()).decode()}")


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "verify",
        "check that a TLS server is the enclave of a bundle",
        run,
        "Checks the quote in the server's certificate, and prints the hash of its key as "
        "`curl --pinnedpubkey` takes it. The key is new at each start.",
    )
    add = parser.add_argument
    add("address", metavar="HOST:PORT", type=host_with_port, help="where the program serves TLS")
    add("bundle", metavar="APP.signed", type=Path, help="a copy that you trust")
    add_evidence_options(parser, "accept anybody who claims to be an emulated enclave")
    add(
        "--timeout",
        metavar="SECONDS",
        type=seconds,
        default=30,
        help="how long to wait for the server (default: 30)",
    )
