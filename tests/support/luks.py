# SPDX-License-Identifier: GPL-2.0
"""Encrypting and decrypting images for tests: by other code than ours, as a check on it."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rkt_io.images.convert import convert
from rkt_io.images.existing import Image
from rkt_io.images.progress import Progress
from rkt_io.images.protection.encryption import FAST_KDF as FAST_KDF
from rkt_io.images.protection.encryption import HEADER_SIZE as HEADER_SIZE
from rkt_io.images.protection.encryption import Kind, read_header
from rkt_io.images.protection.encryption import cryptsetup as cryptsetup
from rkt_io.images.protection.keys import new_key

from .fresh_format import FreshDisk
from .image import MIB, copy_image


def generate_key(key_file: Path) -> Path:
    """Write a new random key, never over an old one. Returns `key_file`."""
    with open(os.open(key_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(new_key())
    return key_file


def encrypt_image(
    plain: Path,
    encrypted: Path,
    key_file: Path,
    *,
    version: int = 2,
    sector_size: int = 4096,
    options: Sequence[str] = FAST_KDF,
) -> Path:
    """Write a LUKS copy of an image. `options` go to cryptsetup. Returns `encrypted`."""
    with tempfile.TemporaryDirectory(dir=encrypted.parent) as folder:
        work, header = Path(folder, "image").absolute(), Path(folder, "header").absolute()
        with plain.open("rb") as source, work.open("wb") as file:
            file.seek(HEADER_SIZE)
            shutil.copyfileobj(source, file, MIB)
        # A detached header spares cryptsetup from moving the data, and from journalling the move.
        cryptsetup(
            *("reencrypt", "--encrypt", "--type", "luks2", "--force-offline-reencrypt"),
            *("--header", str(header), "--offset", str(HEADER_SIZE // 512), "--resilience", "none"),
            *("--sector-size", str(512 if version == 1 else sector_size)),
            *("--key-file", str(key_file), *options, str(work)),
        )
        with work.open("r+b") as file:
            file.write(header.read_bytes())
        # cryptsetup needs device-mapper to encrypt LUKS1, but not to convert a header.
        if version == 1:
            cryptsetup("convert", "--type", "luks1", work)
        work.replace(encrypted)
    return encrypted


def make_fresh_image(plain: Path, fresh: Path, key_file: Path) -> Path:
    """Write a copy of an image as a fresh disk, which only our kernel can do. Returns `fresh`."""
    image = Image.open(plain)
    convert(image, image.unlock(None), fresh, Kind.FRESH, key_file, Progress(quiet=True))
    return fresh


def decrypt_image(encrypted: Path, plain: Path, key_file: Path) -> Path:
    """Write a plain copy of a LUKS image. Returns `plain`."""
    if (header := read_header(encrypted)) and header.is_fresh:
        return FreshDisk(encrypted, key_file).decrypt_to(plain)
    with tempfile.TemporaryDirectory(dir=plain.parent) as folder:
        work = copy_image(encrypted, Path(folder, "image").absolute())
        with work.open("rb") as file:
            is_luks1 = file.read(8) == b"LUKS\xba\xbe\x00\x01"
        if is_luks1:
            cryptsetup("convert", "--type", "luks2", work)
        cryptsetup(
            *("reencrypt", "--decrypt", "--force-offline-reencrypt"),
            *("--header", Path(folder, "header"), "--key-file", key_file, work),
        )
        work.replace(plain)
    return plain
