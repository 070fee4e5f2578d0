# SPDX-License-Identifier: GPL-2.0
"""Sizes and signals as people type them, in the forms that the loader takes too.

The loader's parsers are in src/loader/settings/values.c. These serve as the `type` of an argparse
option, and raise Error wherever else they are used.
"""

import argparse
import re
import signal
from fractions import Fraction

from .host import Error

BLANKS = " \t\r\n"
PREFIXES = "kmgt"
SIZE = re.compile(rf"(\d+|\d*\.\d+)[{BLANKS}]*(?:([{PREFIXES}])i?)?[{BLANKS}]*b?", re.ASCII)
MAX_SIZE_LENGTH = 64
LAST_SIGNAL = 64
# As glibc, Docker and `kill -l` have it.
FIRST_REAL_TIME_SIGNAL = 34


class BadValue(Error, argparse.ArgumentTypeError):
    """argparse prints the text of an ArgumentTypeError, but hides that of other errors."""

    pass


def parse_size(text: str) -> int:
    """The bytes in a size such as 512M or 1.5GiB. Every unit is a power of 1024."""
    word = text.strip(BLANKS).lower()
    if text.isascii() and len(word) <= MAX_SIZE_LENGTH and (match := SIZE.fullmatch(word)):
        power = PREFIXES.index(match[2]) + 1 if match[2] else 0
        if (size := int(Fraction(match[1]) * 1024**power)) < 1 << 63:
            return size
    raise BadValue(f"{text!r} is not a size, such as 512M, 2g or 1.5GiB")


def parse_signal(text: str) -> int:
    """The number of a signal that is written as 15, TERM, SIGTERM or SIGRTMIN+3, in either case."""
    names = {name: int(number) for name, number in signal.Signals.__members__.items()}
    for number in range(FIRST_REAL_TIME_SIGNAL, LAST_SIGNAL + 1):
        names[f"SIGRTMIN+{number - FIRST_REAL_TIME_SIGNAL}"] = number
        names[f"SIGRTMAX-{LAST_SIGNAL - number}"] = number
    names |= {str(number): number for number in range(1, LAST_SIGNAL + 1)}
    word = text.strip(BLANKS).upper()
    if found := names.get(word) or names.get(f"SIG{word}"):
        return found
    raise BadValue(f"{text!r} is not a signal, such as SIGINT or 2")


def format_size(size: int) -> str:
    """Such as `512 B`, `64 MiB` or `1.5 GiB`."""
    power = min(max(size.bit_length() - 1, 0) // 10, len(PREFIXES))
    unit = f"{PREFIXES[power - 1].upper()}iB" if power else "B"
    return f"{size / 1024**power:.1f}".removesuffix(".0") + f" {unit}"


def disk_field(value: object) -> str:
    """A path as one field of rkt-io-run's --disk, where a comma would start the next."""
    return str(value).replace(",", ",,")
