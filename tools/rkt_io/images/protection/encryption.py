# SPDX-License-Identifier: GPL-2.0
"""Reads and writes the LUKS header of an encrypted image, mostly through cryptsetup.

The header holds the volume key, which encrypts the data, in key slots that the user's key opens.
"""

import enum
import hashlib
import json
import re
import secrets
import struct
from dataclasses import dataclass
from pathlib import Path

from ...host import MIB, Argument, Error, run_tool
from ...values import format_size
from ..ext4 import BLOCK_SIZE
from ..files import memory_file, path_of
from . import fresh
from .keys import looks_random

MAGIC = b"LUKS\xba\xbe"
HEADER_SIZE = 16 * MIB
CIPHER = "aes-xts-plain64"
VOLUME_KEY_SIZE = 64
# The least that cryptsetup allows. It is enough for a generated key, which cannot be guessed.
FAST_KDF = ("--pbkdf", "pbkdf2", "--pbkdf-force-iterations", "1000")
# For a passphrase. The enclave needs this memory to unlock, so it is less than cryptsetup's 1 GiB.
SLOW_KDF_MEMORY = 256 * MIB
SLOW_KDF = ("--pbkdf", "argon2id", "--pbkdf-memory", str(SLOW_KDF_MEMORY >> 10), "--iter-time=1000")
# The start of a LUKS1 header: magic, version, cipher, mode, the first sector of the data, and the
# state of each key slot.
LUKS1 = struct.Struct(">6sH32s32s32xI100x" + 8 * "I44x")
LUKS1_SLOT_IN_USE = 0xAC71F3

# Where LUKS2's binary header has the size of one copy of the metadata, its checksum, and its JSON.
LUKS2_SIZE, LUKS2_CHECKSUM, LUKS2_JSON = slice(8, 16), slice(448, 512), 4096


class Kind(enum.Enum):
    FRESH = "fresh"
    XTS = "xts"


def describe_size(kind: Kind, size: int) -> str:
    """For an image with a file system of this size."""
    if kind == Kind.XTS:
        return f"{format_size(HEADER_SIZE + size)}, encrypted with XTS"
    most = format_size(HEADER_SIZE + fresh.stored_size(size))
    return f"a fresh disk of {format_size(size)}, whose file may grow to {most}"


def cryptsetup(*arguments: Argument) -> str:
    # cryptsetup keeps its locks in a folder that only root can write to.
    return run_tool("cryptsetup", "--batch-mode", "--disable-locks", *arguments)


def kdf_options(key: bytes) -> tuple[str, ...]:
    """cryptsetup's options for the key derivation function (KDF), which slows down guessing."""
    return FAST_KDF if looks_random(key) else SLOW_KDF


@dataclass
class Header:
    version: int
    cipher: str
    # Where the encrypted data starts.
    size: int
    sector_size: int = 512
    integrity: str | None = None
    # The most memory, in bytes, that opening one key slot takes.
    kdf_memory: int = 0
    key_count: int = 1

    @property
    def is_fresh(self) -> bool:
        return self.cipher == fresh.CIPHER

    @property
    def has_sector_tags(self) -> bool:
        """Whether dm-integrity lies below it."""
        return bool(self.integrity) and not self.is_fresh


def read_header(image: Path) -> Header | None:
    """None if the image is not encrypted."""
    with image.open("rb") as file:
        start = file.read(LUKS1.size).ljust(LUKS1.size)
    magic, version, cipher, mode, sectors, *slots = LUKS1.unpack(start)
    if magic != MAGIC:
        return None
    if version == 1:
        name = b"-".join(each.rstrip(b"\0") for each in (cipher, mode))
        count = slots.count(LUKS1_SLOT_IN_USE)
        return Header(1, name.decode(errors="replace"), sectors * 512, key_count=count)
    try:
        metadata = json.loads(cryptsetup("luksDump", "--dump-json-metadata", image.absolute()))
        segment = metadata["segments"]["0"]
        memory = [slot.get("kdf", {}).get("memory", 0) for slot in metadata["keyslots"].values()]
        integrity = segment.get("integrity", {}).get("type")
        return Header(
            *(version, segment["encryption"], int(segment["offset"]), segment["sector_size"]),
            integrity="fresh" if segment["encryption"] == fresh.CIPHER else integrity,
            kdf_memory=max(memory, default=0) << 10,
            key_count=len(memory),
        )
    except (Error, KeyError, ValueError) as error:
        raise Error(f"{image}: its LUKS header is damaged or truncated ({error})") from None


def _name_fresh_cipher(image: Path) -> None:
    """cryptsetup writes no header with a cipher that it cannot use, so this amends both copies."""
    with image.open("r+b") as file:
        size = int.from_bytes(file.read(LUKS2_JSON)[LUKS2_SIZE])
        for offset in (0, size):
            file.seek(offset)
            copy = bytearray(file.read(size))
            metadata = json.loads(copy[LUKS2_JSON:].rstrip(b"\0"))
            metadata["segments"]["0"].update(encryption=fresh.CIPHER, integrity=fresh.INTEGRITY)
            text = json.dumps(metadata, separators=(",", ":")).encode()
            copy[LUKS2_JSON:] = text.ljust(size - LUKS2_JSON, b"\0")
            copy[LUKS2_CHECKSUM] = bytes(64)
            copy[LUKS2_CHECKSUM] = hashlib.sha256(copy).digest().ljust(64, b"\0")
            file.seek(offset)
            file.write(copy)


def write_header(image: Path, key: bytes, kind: Kind) -> bytes:
    """Make the file a LUKS2 container that the key opens. Returns the volume key."""
    volume_key = secrets.token_bytes(VOLUME_KEY_SIZE)
    with memory_file(key) as key_file, memory_file(volume_key) as volume_key_file:
        cryptsetup(
            *("luksFormat", "--type", "luks2", "--cipher", CIPHER),
            *("--key-size", str(8 * VOLUME_KEY_SIZE), "--sector-size", str(BLOCK_SIZE)),
            *("--offset", str(HEADER_SIZE // 512), *kdf_options(key)),
            *(("--subsystem", fresh.SUBSYSTEM) if kind == Kind.FRESH else ()),
            *(
                "--volume-key-file",
                path_of(volume_key_file),
                "--key-file",
                path_of(key_file),
                image,
            ),
        )
    if kind == Kind.FRESH:
        _name_fresh_cipher(image)
    return volume_key


def set_subsystem(image: Path, text: str) -> None:
    """Set a free label in the header, which can be read without a key. verity.py uses it."""
    cryptsetup("config", "--subsystem", text, image)


class WrongKey(Error):
    """No key slot takes it."""


def opens(image: Path, key: bytes) -> bool:
    try:
        read_volume_key(image, key)
    except WrongKey:
        return False
    return True


def read_volume_key(image: Path, key: bytes) -> bytes:
    with memory_file(key) as key_file:
        try:
            dump = cryptsetup(
                "luksDump", "--dump-volume-key", "--key-file", path_of(key_file), image.absolute()
            )
        except Error as error:
            if "No key available" not in str(error):
                raise
            newline = "; the newline at the end of the key file counts as part of it"
            hint = newline if key.endswith(b"\n") else " or passphrase"
            raise WrongKey(f"cannot unlock {image}: wrong key{hint}") from None
    if not (match := re.search(r"^MK dump:([\s0-9a-f]+)", dump, re.MULTILINE)):
        raise Error(f"cryptsetup did not give the volume key of {image}")
    return bytes.fromhex(match[1])
