# SPDX-License-Identifier: GPL-2.0
"""The folder that `rkt-io keys init` makes: the service's own keys, and what they are used for."""

import base64
import hashlib
import os
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from ..host import Error
from ..production import channel
from ..production.attested import private_pem
from . import authority, storage

OWNER_KEY, OWNER_PUBLIC_KEY = "owner.pem", "owner.pub"
AUTHORITY_KEY, AUTHORITY = "ca-key.pem", "ca.pem"
WRAPPING_KEY = "wrapping.key"
KEY_SIZE, NONCE_SIZE, SESSION_SIZE = 32, 12, 16


def write_new(path: Path, data: bytes) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def create(path: Path) -> str:
    """Returns the public key, as [owner] takes it."""
    path.mkdir(0o700, exist_ok=True)
    if any(each.name != "lost+found" for each in path.iterdir()):
        raise Error(f"{path} is not empty; a key service needs a new folder")
    owner = Ed25519PrivateKey.generate()
    der = owner.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    public_key = base64.b64encode(der).decode()
    authority_key, certificate = authority.create()
    write_new(path / WRAPPING_KEY, secrets.token_bytes(KEY_SIZE))
    write_new(path / AUTHORITY_KEY, authority_key)
    write_new(path / AUTHORITY, certificate)
    write_new(path / OWNER_PUBLIC_KEY, f"{public_key}\n".encode())
    write_new(path / storage.LOCAL_FILE, b"")
    storage.create(path, channel.raw(owner.public_key()))
    # The last, so that a folder which has it is whole.
    write_new(path / OWNER_KEY, private_pem(owner))
    sync_folder(path)
    sync_folder(path.parent)
    return public_key


class Folder:
    def __init__(self, path: Path) -> None:
        if not (path / OWNER_KEY).exists():
            raise Error(f"{path} is not a key service's folder; `rkt-io keys init` makes one")
        self.path = path
        self.owner = channel.read_owner_key(path / OWNER_KEY)
        self.public_key = channel.raw(self.owner.public_key())
        self.authority = authority.Authority(path / AUTHORITY_KEY, path / AUTHORITY)
        self._key = (path / WRAPPING_KEY).read_bytes()
        if len(self._key) != KEY_SIZE:
            raise Error(f"{path / WRAPPING_KEY} is damaged; restore it from a backup")
        self._wrapper = ChaCha20Poly1305(self._derive(b"wrap", b""))

    def _derive(self, purpose: bytes, data: bytes) -> bytes:
        return hashlib.blake2s(data, key=self._key, person=purpose).digest()

    def wrap(self, secret: bytes, label: str) -> bytes:
        """For the database. The label says whose it is, so that rows cannot be exchanged."""
        nonce = secrets.token_bytes(NONCE_SIZE)
        return nonce + self._wrapper.encrypt(nonce, secret, label.encode())

    def unwrap(self, wrapped: bytes, label: str) -> bytes:
        try:
            return self._wrapper.decrypt(wrapped[:NONCE_SIZE], wrapped[NONCE_SIZE:], label.encode())
        except (InvalidTag, ValueError):
            raise Error(
                f"{self.path / WRAPPING_KEY} does not open the {label}; one of them is damaged"
            ) from None

    def session_name(self, instance: str, enclave_key: bytes) -> bytes:
        """The same whenever this enclave asks, so that a claim can be repeated."""
        return self._derive(b"session", enclave_key + instance.encode())[:SESSION_SIZE]

    def session_key(self, name: bytes) -> bytes:
        """Derived, so that every server can tell any earlier run that it is superseded."""
        return self._derive(b"anchor", name)
