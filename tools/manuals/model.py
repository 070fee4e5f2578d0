# SPDX-License-Identifier: GPL-2.0
"""A command's description, whichever program it came from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass
class Entry:
    """An option, or with no flags, an argument."""

    flags: list[str]
    # As it follows the flags: " FILE", "[=FILTER]" or nothing.
    value: str
    help: str

    @property
    def term(self) -> str:
        return (", ".join(self.flags) + self.value).strip()

    @property
    def needs_value(self) -> bool:
        return self.value.startswith(" ")

    @property
    def choices(self) -> list[str]:
        """The fixed words in a value such as on|off or none|tap:NAME."""
        words = self.value.strip().split("|")
        return [each for each in words if len(words) > 1 and re.fullmatch(r"[a-z0-9-]+", each)]


@dataclass
class Command:
    # Such as "rkt-io image create".
    name: str
    summary: str
    usages: list[str]
    description: list[str]
    sections: dict[str, list[Entry]] = field(default_factory=dict)
    epilogue: list[str] = field(default_factory=list)
    subcommands: list["Command"] = field(default_factory=list)
    # Whether the first argument ends the options.
    options_come_first: bool = False

    @property
    def word(self) -> str:
        return self.name.split()[-1]

    @property
    def options(self) -> list[Entry]:
        return [entry for section in self.sections.values() for entry in section if entry.flags]

    def walk(self) -> Iterator["Command"]:
        yield self
        for subcommand in self.subcommands:
            yield from subcommand.walk()


def one_line(text: str) -> str:
    return " ".join(text.split())
