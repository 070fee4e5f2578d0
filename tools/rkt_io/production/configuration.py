# SPDX-License-Identifier: GPL-2.0
"""Reads an owner's TOML file, by the table of settings.

This module knows only TOML's syntax and types. The loader's own code parses each value, checks the
whole and encodes it, so that a key means exactly what its flag does. It gets the file as items,
which src/loader/settings/configuration.h describes.
"""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..host import Error
from ..installation import BIN
from ..settings import Setting, keys_of
from .records import COMMAND_WORD_END, Settings, parse
from .toml_file import Document, Table

SIGNER = BIN / "rkt-io-bundle"
STATUS_MISTAKE = 2


@dataclass(frozen=True)
class Configuration(Settings):
    # What `rkt-io-bundle sign` takes, and what `rkt-io-run --configuration-fd` does.
    encoded: bytes
    items: bytes = field(compare=False)


@dataclass(frozen=True)
class Item:
    words: tuple[str, str, str]
    # Where it stands in the file. No key means the table itself.
    table: Table
    key: str | None


def word(value: Any) -> str:
    """Of other values than text and whole numbers, TOML does not keep the spelling."""
    if type(value) not in (str, int):
        raise Error("expected text in quotes")
    if "\0" in str(value):
        raise Error("text cannot hold a NUL")
    return str(value)


def text_of(row: Setting, value: Any) -> str:
    if row.kind == "switch":
        if not isinstance(value, bool):
            raise Error("expected true or false, without quotes")
        return "on" if value else "off"
    if row.kind == "number" and type(value) is not int:
        raise Error("expected a number, without quotes")
    return word(value)


def named_items(table: Table, words: tuple[str, str]) -> Iterator[Item]:
    for inner, key, name, value in table.leaves():
        try:
            if not re.fullmatch(r"[^=\s\0]+", name):
                raise Error("expected a name without = or spaces")
            yield Item((*words, f"{name}={word(value)}"), inner, key)
        except Error as error:
            raise inner.error(key, f"{name}: {error}") from None


def command_texts(value: Any) -> list[str]:
    """The first is empty, so that an empty list differs from none."""
    if not isinstance(value, list) or not all(isinstance(each, list) and each for each in value):
        raise Error('expected a list of words for each command, such as [["redis-cli", "ping"]]')
    commands = [list(map(word, each)) for each in value]
    if any(COMMAND_WORD_END in each for command in commands for each in command):
        raise Error("a word cannot hold the character 0x1f")
    return ["", *("".join(each + COMMAND_WORD_END for each in command) for command in commands)]


def value_items(table: Table, name: str, row: Setting) -> Iterator[Item]:
    value = table[row.key]
    is_list = isinstance(value, list) and row.form != "single"
    if row.refusal:
        raise table.error(row.key, row.refusal)
    try:
        if row.form == "list" and not is_list:
            raise Error('expected a list, such as ["--port", "6379"]')
        if row.form == "commands":
            value = command_texts(value)
        for each in value if is_list else [value]:
            yield Item((name, row.key, text_of(row, each)), table, row.key)
    except Error as error:
        raise table.error(row.key, f"{row.key}: {error}") from None


def items_of(table: Table, name: str) -> Iterator[Item]:
    rows = keys_of(name)
    table.allow([row.key for row in rows if not row.refusal], [row.key for row in rows])
    for row in (row for row in rows if row.key in table):
        if row.form == "names":
            yield from named_items(table.table(row.key), (name, row.key))
        elif row.form in ("table", "tables"):
            for inner in table.tables(row.key) if row.form == "tables" else [table.table(row.key)]:
                yield Item((name, row.key, ""), inner, None)
                yield from items_of(inner, f"{name}.{row.key}".lstrip("."))
        else:
            yield from value_items(table, name, row)


def read_configuration(path: Path) -> Configuration:
    document = Document(path)
    top = Table(document, (), document.values)
    items = list(items_of(top, ""))
    packed = "".join(f"{each}\0" for item in items for each in item.words).encode()
    signer = subprocess.run([SIGNER, "encode"], input=packed, capture_output=True, check=False)
    complaint = signer.stderr.decode(errors="replace").strip()
    if signer.returncode == STATUS_MISTAKE:
        number, _, mistake = complaint.partition(" ")
        blamed = items[int(number)] if int(number) >= 0 else Item(("", "", ""), top, None)
        raise blamed.table.error(blamed.key, mistake)
    if signer.returncode:
        raise Error(complaint or f"{SIGNER.name} ended with status {signer.returncode}")
    return Configuration(path, tuple(parse(signer.stdout)), signer.stdout, packed)
