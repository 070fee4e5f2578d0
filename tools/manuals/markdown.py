# SPDX-License-Identifier: GPL-2.0
"""Writes the command reference, docs/reference/commands.md."""

import re
import textwrap
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence

from .parsers import groups, help_of, paragraphs, subcommands, term_of, usages, walk

WIDTH = 100
OPTION = r"(?<![\w-])--?[a-z][\w-]*(?:=[\w%,]*\w)?"
OPENING = """\
# Command reference

`make reference` writes this page from the same source as `--help`, and a test compares them. The
manual pages `rkt-io-run(1)` and `rkt-io(1)` have the same text. [usage.md](../guide/usage.md)
says how a run behaves."""


def prose(text: str) -> str:
    """Sets options as code, and keeps the rest from being read as markup."""
    parts = re.split(rf"(`[^`]*`|{OPTION})", text)
    parts[::2] = (re.sub(r"([*<\\])", r"\\\1", part) for part in parts[::2])
    parts[1::2] = (f"`{part.strip('`')}`" for part in parts[1::2])
    return "".join(parts)


def wrap(text: str, first: str = "", further: str = "") -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=first,
        subsequent_indent=further,
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(heading: str, rows: Sequence[tuple[str, str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows]
    return "\n".join([f"| {heading} | |", "|---|---|", *(f"| {line} |" for line in lines)])


def blocks(parser: ArgumentParser) -> Iterator[str]:
    is_top = " " not in parser.prog
    yield f"{'##' if is_top else '###'} {parser.prog}"
    yield "\n".join(wrap(usage, " " * 4, " " * 8) for usage in usages(parser))
    yield from (wrap(prose(text)) for text in paragraphs(parser.description))
    links = [
        (f"[`{word}`](#{each.prog.replace(' ', '-')})", prose(summary))
        for word, summary, each in subcommands(parser)
    ]
    if links:
        yield table("Commands", links)
    for heading, actions in groups(parser):
        if shown := [each for each in actions if is_top or "--help" not in each.option_strings]:
            yield table(heading, [(f"`{term_of(each)}`", prose(help_of(each))) for each in shown])
    yield from (wrap(prose(text)) for text in paragraphs(parser.epilog))


def reference(programs: Sequence[ArgumentParser]) -> str:
    parsers = [parser for program in programs for parser in walk(program)]
    return "\n\n".join([OPENING, *(block for each in parsers for block in blocks(each))]) + "\n"
