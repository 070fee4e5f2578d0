# SPDX-License-Identifier: GPL-2.0
"""Gets past a production enclave's doorman: checks its quote, and proves a key of [attach]."""

import argparse
import socket
import ssl
import sys

from ..host import Error
from ..production import channel
from ..production.bundle import read_bundle
from ..production.options import risks_of
from ..production.records import Tag
from . import frames

REPORT_LABEL = b"rkt-io runtime: for attaching v1"


class Visitor:
    """All that can be wrong with the user's files shows before the connection is made."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        risks = risks_of(arguments)
        bundle = read_bundle(arguments.signed)
        if not (admitted := bundle.texts(Tag.ATTACH_KEY)):
            raise Error(f"{bundle.path} was signed without [attach], so nobody can come in")
        key = channel.read_owner_key(arguments.key)
        if channel.raw(key.public_key()).hex() not in admitted:
            raise Error(f"{arguments.key} is not one of the keys of [attach] in {bundle.path}")
        self._policy = risks.policy_for(bundle.identity)
        self._context = channel.client_context(key)

    def pass_doorman(self, connection: socket.socket, greeting: bytes) -> ssl.SSLSocket:
        """Returns after the agent's greeting."""
        from ..production import evidence

        if greeting != frames.DOORMAN_GREETING:
            raise Error("what answers is not a production enclave; nothing was sent")
        quote = channel.receive_frame(connection, channel.MAX_QUOTE_SIZE)
        found = evidence.appraise(quote, self._policy, REPORT_LABEL)
        for doubt in evidence.doubts(found):
            print(f"rkt-io: warning: {doubt}", file=sys.stderr)
        session = self._context.wrap_socket(connection, do_handshake_on_connect=False)
        try:
            session.do_handshake()
            certificate = session.getpeercert(binary_form=True) or b""
            if channel.wireguard_key_of(certificate) != found.wireguard_key:
                raise Error("the other end does not have the key in the quote; nothing was sent")
            if channel.receive(session, len(frames.AGENT_GREETING)) != frames.AGENT_GREETING:
                raise Error("the enclave was built by a later release of rkt-io; upgrade this one")
        except ssl.SSLError as error:
            session.close()
            raise Error(f"TLS with the enclave failed: {channel.reason(error)}") from None
        except BaseException:
            session.close()
            raise
        return session
