# SPDX-License-Identifier: GPL-2.0
"""The keys of encrypted images: makes, reads and asks for them, and tells them from passphrases."""

import contextlib
import getpass
import os
import re
import secrets
import sys
from pathlib import Path

from ...host import Error
from ..files import STANDARD_STREAM, NewFile, blaming

KEY_SIZE = 64
# cryptsetup's limit for a key file.
MAX_KEY_SIZE = 8 << 20


def new_key() -> bytes:
    return secrets.token_bytes(KEY_SIZE)


def read_key(key_file: Path) -> bytes:
    try:
        with open(0 if key_file == STANDARD_STREAM else key_file, "rb") as file:
            key = file.read(MAX_KEY_SIZE + 1)
    except OSError as error:
        raise Error(f"cannot read the key file {key_file}: {error.strerror}") from None
    if len(key) > MAX_KEY_SIZE:
        raise Error(f"the key file {key_file} is over 8 MiB, which no LUKS key is")
    return key


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def ask(prompt: str) -> bytes:
    try:
        return os.fsencode(getpass.getpass(prompt))
    except EOFError:
        raise Error("no passphrase was given") from None


def looks_random(key: bytes) -> bool:
    """Whether a machine made it, from 128 bits or more, so that guessing needs no slowing down."""
    text = b"".join(key.split())
    if re.fullmatch(rb"[0-9a-f]{32,}|[0-9A-F]{32,}", text):
        return len(set(text)) >= 10
    if re.fullmatch(rb"[A-Za-z0-9+/]{43,}={0,2}", b"".join(key.splitlines())):
        # Words that are run together have few capitals.
        return len(set(text)) >= 24 and len(re.findall(rb"[A-Z]", text)) >= len(text) // 5
    # Text has few kinds of control character, in any encoding that is still in use.
    controls = {byte for byte in key if byte < 32} - set(b"\0\t\n\r")
    return len(key) >= 32 and len(set(key)) >= 24 and (bool(controls) or len(set(key)) >= 48)


def obtain(
    image: Path, key_file: Path | None, option: str, stack: contextlib.ExitStack
) -> tuple[bytes, NewFile | None]:
    """Read, ask for or generate the key. A generated one comes with its file, still nameless."""
    if key_file and os.path.realpath(key_file) == os.path.realpath(image):
        raise Error(f"{image} cannot be both the image and its key file")
    if key_file and key_file != STANDARD_STREAM and not os.path.lexists(key_file):
        key, new = new_key(), stack.enter_context(NewFile(key_file))
        with blaming(key_file):
            new.file.write(key)
        return key, new
    if key_file:
        key = read_key(key_file)
    elif can_ask():
        key = ask(f"Enter a passphrase for {image}: ")
        if ask("Enter it again: ") != key:
            raise Error("the two passphrases differ")
    else:
        raise Error(f"{image} needs {option} FILE; a key is generated if FILE does not exist")
    if not key:
        raise Error(f"the key file {key_file} is empty" if key_file else "the passphrase is empty")
    return key, None


def publish_with_key(image: NewFile, key: NewFile | None, *, replace: bool = False) -> None:
    """The key goes first, since an image without it would be lost."""
    if key:
        key.publish()
    try:
        image.publish(replace=replace)
    except Error:
        if key:
            key.destination.unlink()
        raise
