# SPDX-License-Identifier: GPL-2.0
"""An enclave's side of the key service's protocol, without the enclave."""

import hashlib
import io
import os
import socket
import ssl
import struct
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Self

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding
from rkt_io.keys import datagram, protocol, registry
from rkt_io.keys.datagram import Message
from rkt_io.keys.protocol import Reason
from rkt_io.production import attested, channel
from rkt_io.production.bundle import Bundle, Identity
from rkt_io.production.channel import SIZE, frame, receive, receive_frame
from rkt_io.production.configuration import read_configuration
from rkt_io.production.mock_platform import BODY, CPUSVN, MockPlatform
from rkt_io.production.records import Flag

from .key_service import Service

Address = tuple[str, int]
PATIENCE_SECONDS = 30


class State(NamedTuple):
    run: bytes
    commit: int


IMAGE = State(b"the image's run.", 5)


class Refused(Exception):
    def __init__(self, reason: int) -> None:
        super().__init__(Reason(reason).name)


class LeaseHeld(Exception):
    pass


def made_up_bundle(service: Service, disks: Sequence[str] = ("/data",), more: str = "") -> Bundle:
    """With real settings, but no pages. `more` continues [owner]."""
    text = f'program = "app"\nroot.verity = "{"ab" * 32}"\n'
    text += "".join(f'[[disk]]\nat = "{at}"\nintegrity = "fresh"\n' for at in disks)
    text += f'[owner]\npublic-key = "{service.public_key}"\nkey-service = true\n{more}'
    (path := service.work / "app.toml").write_text(text)
    identity = Identity(hashlib.sha256(text.encode()).digest(), b"s" * 32, 4, 7, 1, 0, 0)
    records = read_configuration(path).records
    return Bundle(path.with_suffix(".signed"), records, identity, 1, 1 << 30, 46, Flag.PRODUCTION)


def add(service: Service, instance: str, bundle: Bundle, **secrets: bytes) -> None:
    """Each disk's key is its own name, after `key marker`."""
    keys = {at: f"key marker {at}".encode() for at in bundle.encrypted_disks()}
    given = []
    for number, (name, value) in enumerate((keys | secrets).items()):
        (path := service.work / f"secret{number}").write_bytes(value)
        given.append((name, path))
    registry.add(
        service.database, service.folder, instance, bundle, given[: len(keys)], given[len(keys) :]
    )


def frames(data: bytes) -> list[bytes]:
    stream, found = io.BytesIO(data), []
    while size := stream.read(SIZE.size):
        found.append(stream.read(*SIZE.unpack(size)))
    return found


def tls_server(key: Ed25519PrivateKey) -> tuple[ssl.SSLContext, bytes]:
    """With the key as a quote has it."""
    name, date = x509.Name([]), datetime(2000, 1, 1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, date, date).sign(
        key, None
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.num_tickets = 0
    with open(os.memfd_create("key"), "wb", buffering=0) as file:
        file.write(certificate.public_bytes(Encoding.PEM) + attested.private_pem(key))
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context, channel.wireguard_key_of(certificate.public_bytes(Encoding.DER)) or b""


def quote_for(platform: MockPlatform, identity: Identity, data: bytes) -> bytes:
    return platform.quote(
        BODY.pack(
            *(CPUSVN, identity.miscselect, identity.attributes | 1, identity.xfrm),
            *(identity.mrenclave, identity.mrsigner, identity.product, identity.security_version),
            data,
        )
    )


class SimulatedEnclave:
    """Its disks are numbered from 1, after the root."""

    def __init__(
        self, platform: MockPlatform, bundle: Bundle, instance: str, *found: State
    ) -> None:
        self.instance, self.found = instance.encode(), found
        self.runs = [os.urandom(16) for _ in found]
        self._tls, self.public_key = tls_server(Ed25519PrivateKey.generate())
        self.quote = quote_for(platform, bundle.identity, protocol.REPORT_LABEL + self.public_key)
        self.certificate_request = self.token = b""
        self.drive_size = 128 << 20
        self.number = 0

    def state(self, commit: int, disk: int = 0) -> State:
        return State(self.runs[disk], commit)

    def connect(self, address: Address) -> ssl.SSLSocket:
        with socket.create_connection(address, PATIENCE_SECONDS) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sendall(protocol.GREETING + frame(self.quote))
            return self._tls.wrap_socket(connection, server_side=True)

    @staticmethod
    def _answer(session: ssl.SSLSocket, waits: bool = False) -> bytes:
        while (reason := SIZE.unpack(receive(session, SIZE.size))[0]) == protocol.LEASE_HELD:
            if not waits:
                raise LeaseHeld
        if reason:
            raise Refused(reason)
        return receive_frame(session, 32 << 20)

    def ask_message(self) -> bytes:
        sizes = protocol.DRIVE_SIZE.pack(self.drive_size) * (1 + len(self.found))
        return frame(self.instance) + frame(sizes)

    def ask(self, session: ssl.SSLSocket, waits: bool = True) -> None:
        session.sendall(self.ask_message())
        answer = self._answer(session, waits)
        parts = frames(answer[struct.calcsize("Q") : -protocol.TOKEN_SIZE])
        self.token = self.token or answer[-protocol.TOKEN_SIZE :]
        self.disk_keys, self.orders = parts[: len(parts) // 2], parts[len(parts) // 2 :]

    def claim_message(self) -> bytes:
        disks = enumerate(zip(self.found, self.runs, strict=True), 1)
        claim = b"".join(protocol.DISK_CLAIM.pack(at, *found, run) for at, (found, run) in disks)
        return frame(b"") + frame(self.token + claim) + frame(self.certificate_request)

    def claim(self, session: ssl.SSLSocket) -> None:
        session.sendall(self.claim_message())
        grant = self._answer(session)
        self.session, self.key, self.tunnel_key = struct.unpack_from("16s32s32s", grant)
        self.granted_name, *self.files = frames(grant[80:])
        session.sendall(frame(b""))

    def start(self, address: Address, waits: bool = True) -> Self:
        with self.connect(address) as session:
            self.ask(session, waits)
            self.claim(session)
        return self

    def request(self, *commits: int, ends: bool = False, serial: int = 0, offset: int = 0) -> bytes:
        self.number += 1
        packed = struct.pack(f"<{1 + len(commits)}Q", 0, *commits)
        message = Message(self.number, ends, 0, serial, offset, 0, packed, b"")
        return datagram.seal(datagram.REQUEST, self.session, self.key, message)

    def open(self, data: bytes) -> Message:
        answer = datagram.unseal(datagram.ANSWER, self.key, data)
        assert answer
        return answer

    def exchange(self, address: Address, request: bytes) -> Message:
        """Asks until it is answered."""
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.settimeout(0.5)
            for _ in range(2 * PATIENCE_SECONDS):
                udp.sendto(request, address)
                try:
                    answer = self.open(udp.recv(datagram.SIZE))
                except TimeoutError:
                    continue
                if answer.reason:
                    raise Refused(answer.reason)
                return answer
        raise TimeoutError

    def anchor(self, address: Address, *commits: int, ends: bool = False) -> Self:
        answer = self.exchange(address, self.request(*commits, ends=ends))
        assert datagram.COMMITS.unpack(answer.commits)[1 : 1 + len(commits)] == commits
        return self
