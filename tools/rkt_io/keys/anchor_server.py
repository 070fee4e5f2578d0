# SPDX-License-Identifier: GPL-2.0
"""Answers the datagrams of running enclaves. All that arrive during one commit share the next."""

import select
import socket
from typing import Any, NamedTuple

from . import datagram
from .anchors import Batch
from .database import Database, Unavailable
from .datagram import Message
from .folder import Folder
from .reporter import Ration, say, say_entries

MOST_IN_A_BATCH = 512
# Python 3.11 has no name for it.
IP_PKTINFO = 8
PKTINFO_ROOM = socket.CMSG_SPACE(20)

Ancillary = list[tuple[int, int, bytes]]


class Received(NamedTuple):
    session: bytes
    key: bytes
    message: Message
    sender: Any
    ancillary: Ancillary


def from_same_address(ancillary: Ancillary) -> Ancillary:
    """An answer must come from the address that was asked, but may leave by any interface."""
    return [
        (level, kind, bytes(4) + data[4:] if level == socket.IPPROTO_IP else data[:16] + bytes(4))
        for level, kind, data in ancillary
    ]


class AnchorServer:
    def __init__(
        self, sockets: list[socket.socket], database: Database, folder: Folder, lifetime: float
    ) -> None:
        self._sockets = {each.fileno(): each for each in sockets}
        self._database, self._folder, self._lifetime = database, folder, lifetime
        self._complaints = Ration(1)
        for each in sockets:
            each.setblocking(False)
            if each.family == socket.AF_INET:
                each.setsockopt(socket.IPPROTO_IP, IP_PKTINFO, 1)
            else:
                each.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)

    def serve(self, stop: socket.socket) -> None:
        """Until `stop` is readable."""
        poll = select.poll()
        for descriptor in (*self._sockets, stop.fileno()):
            poll.register(descriptor, select.POLLIN)
        while True:
            for descriptor, _ in poll.poll():
                if descriptor not in self._sockets:
                    return
                self._serve_batch(self._sockets[descriptor])

    def _receive(self, source: socket.socket) -> list[Received]:
        batch = []
        for _ in range(MOST_IN_A_BATCH):
            try:
                data, ancillary, _, sender = source.recvmsg(datagram.SIZE + 1, PKTINFO_ROOM)
            except OSError:
                break
            session = data[datagram.SESSION]
            key = self._folder.session_key(session)
            if message := datagram.unseal(datagram.REQUEST, key, data):
                batch.append(Received(session, key, message, sender, ancillary))
        return batch

    def _serve_batch(self, source: socket.socket) -> None:
        if not (received := self._receive(source)):
            return
        batch = Batch(self._database, self._folder, self._lifetime)
        try:
            with self._database.transaction():
                answers = batch.record([(each.session, each.message) for each in received])
        except Unavailable as error:
            if self._complaints.take():
                say(f"cannot anchor: {error}")
            return
        for request, answer in zip(received, answers, strict=True):
            if not answer:
                continue
            sealed = datagram.seal(datagram.ANSWER, request.session, request.key, answer)
            try:
                source.sendmsg([sealed], from_same_address(request.ancillary), 0, request.sender)
            except OSError:
                continue  # the enclave asks again
        say_entries(batch.entries)
