# SPDX-License-Identifier: GPL-2.0
"""rkt-io provision: checks that a running enclave is the owner's, then sends it its secrets.

The enclave proves what it is with a quote: a statement of its identity that the processor signs.
production/evidence.py judges that, and production/channel.py does the talking.
"""

import argparse
import base64
import sys
from pathlib import Path

from ..host import Error
from ..production.delivery import add_secret_options, gather_secrets
from ..production.options import add_evidence_options, host_and_port, risks_of, seconds
from ..production.records import Tag
from . import Commands, add_command


def run(arguments: argparse.Namespace) -> None:
    risks = risks_of(arguments)
    from ..production import channel, evidence
    from ..production.bundle import read_bundle

    bundle = read_bundle(arguments.bundle)
    if not (owner := bundle.owner()):
        raise Error(f"{bundle.path} has no [owner], so it starts without being provisioned")
    if bundle.has(Tag.KEY_SERVICE):
        raise Error(f"{bundle.path} takes its keys only from a key service; see `rkt-io keys add`")
    key = channel.read_owner_key(arguments.owner_key)
    if channel.raw(key.public_key()) != owner[0]:
        raise Error(f"{arguments.owner_key} is not the key of the [owner] in {bundle.path}")
    secrets = gather_secrets(bundle, arguments.disk_key, arguments.secret).in_order()

    address = arguments.address[0], arguments.address[1] or owner[1]
    quote = channel.fetch_quote(address, arguments.timeout)
    found = evidence.appraise(quote, risks.policy_for(bundle.identity))
    for doubt in evidence.doubts(found):
        print(f"rkt-io: warning: {doubt}", file=sys.stderr)
    channel.deliver(address, found.wireguard_key, key, secrets, arguments.timeout)
    print(base64.b64encode(found.wireguard_key).decode())


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "provision",
        "verify a running enclave's quote, then hand it its secrets",
        run,
        "Prints the enclave's WireGuard public key, which is new at each start.",
    )
    add = parser.add_argument
    add("bundle", metavar="APP.signed", type=Path, help="your own copy, never one from the host")
    add("address", metavar="HOST[:PORT]", type=host_and_port, help="by default the bundle's port")
    add("--owner-key", metavar="KEY.pem", type=Path, required=True, help="the private half")
    add_secret_options(parser)
    add_evidence_options(parser, "give the secrets to anybody who claims to be an emulated enclave")
    add(
        "--timeout",
        metavar="SECONDS",
        type=seconds,
        default=60,
        help="how long to wait for the enclave at each step (default: 60)",
    )
