# SPDX-License-Identifier: GPL-2.0
"""Seals and opens the datagrams of anchoring. lkl/drivers/anchor/datagram.c is the other side."""

import hashlib
import os
import struct
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from .protocol import MAX_DISKS

REQUEST, ANSWER = b"rkt-io?1", b"rkt-io!1"
SIZE, HEADER_SIZE, SALT_SIZE, PIECE_SIZE = 512, 40, 16, 240
WANTS_NO_PIECE = 0xFFFFFFFF
SESSION = slice(8, 24)
COMMITS = struct.Struct(f"<{MAX_DISKS}Q")
MESSAGE = struct.Struct(f"<QHHIII{COMMITS.size}s{PIECE_SIZE}s")
# Each datagram has a key of its own.
NONCE = bytes(12)


class Message(NamedTuple):
    """lkl/drivers/anchor/datagram.h explains the fields."""

    number: int
    has_ended: int
    reason: int
    serial: int
    offset: int
    size: int
    commits: bytes
    piece: bytes


def cipher(key: bytes, header: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(hashlib.blake2s(header, key=key).digest())


def seal(magic: bytes, session: bytes, key: bytes, message: Message) -> bytes:
    header = magic + session + os.urandom(SALT_SIZE)
    return header + cipher(key, header).encrypt(NONCE, MESSAGE.pack(*message), None)


def unseal(magic: bytes, key: bytes, data: bytes) -> Message | None:
    if len(data) != SIZE or not data.startswith(magic):
        return None
    try:
        plain = cipher(key, data[:HEADER_SIZE]).decrypt(NONCE, data[HEADER_SIZE:], None)
    except InvalidTag:
        return None
    return Message._make(MESSAGE.unpack(plain))
