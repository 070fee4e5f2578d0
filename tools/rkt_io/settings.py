# SPDX-License-Identifier: GPL-2.0
"""The table of settings in src/abi/settings/, which the build writes out as settings.json."""

import argparse
import functools
import json
from dataclasses import dataclass
from typing import Any

from .installation import LIB


@dataclass(frozen=True)
class Setting:
    """A row. src/loader/settings/setting.h explains the fields."""

    # How a configuration writes it: single, several, list, commands, names, table or tables.
    form: str
    # Of each value: switch, number or word.
    kind: str
    value_is_optional: bool
    is_required: bool
    # Whether the host may give the flag beside a configuration, and if so, not beside a bundle.
    is_hosts: bool
    debugs: bool
    section: str | None = None
    flag: str | None = None
    letter: str | None = None
    value: str | None = None
    variables: str | None = None
    tables: str | None = None
    key: str = ""
    refusal: str | None = None
    preset: str | None = None
    help: str = ""
    key_help: str = ""


@functools.cache
def _described() -> Any:
    return json.loads((LIB / "settings.json").read_text())


@functools.cache
def settings() -> list[Setting]:
    return [Setting(**row) for row in _described()["settings"]]


@functools.cache
def keys_of(table: str) -> list[Setting]:
    """The rows of a configuration's table, such as "wireguard.peer", or "" for its top."""
    return [row for row in settings() if row.tables is not None and table in row.tables.split(" ")]


def variables() -> dict[str, str]:
    """The original's variables, without SGXLKL_, by what they stand in for."""
    flags = {f"--{row.flag}": row.variables for row in settings() if row.variables}
    return {"IMAGE": "HD", **flags}


def loader_parser() -> argparse.ArgumentParser:
    """Describes rkt-io-run to the libraries that write manuals. The loader parses for itself."""
    texts = _described()
    names = "; ".join(f"for {what}: {names}" for what, names in variables().items())
    parser = argparse.ArgumentParser(
        prog="rkt-io-run",
        usage=f"{texts['usage']}\n       {texts['signed_usage']}",
        description=texts["description"],
        epilog=f"{texts['variables_heading']}: {names}.\n\n{texts['epilogue']}",
        add_help=False,
    )
    groups = {name: parser.add_argument_group(name) for name in texts["sections"]}
    for row in settings():
        if row.section:
            default = f" (default: {row.preset})" if row.preset else ""
            groups[row.section].add_argument(
                *([f"-{row.letter}"] if row.letter else []),
                f"--{row.flag}",
                help=(row.help + default).replace("%", "%%"),
                **_value_of(row),
            )
    return parser


def _value_of(row: Setting) -> dict[str, Any]:
    if not row.value:
        return {"action": "store_true"}
    return {"metavar": row.value, "nargs": "?" if row.value_is_optional else None}
