# SPDX-License-Identifier: GPL-2.0
"""Reads an argparse parser. argparse has no public way to ask for what it was told."""

import argparse

from .model import Command, Entry, one_line

HEADINGS = {"positional arguments": "Arguments"}


def paragraphs(text: str | None) -> list[str]:
    return [one_line(each) for each in (text or "").split("\n\n") if each.strip()]


def describe_action(action: argparse.Action, formatter: argparse.HelpFormatter) -> Entry:
    value = formatter._format_args(action, action.dest.upper()) if action.nargs != 0 else ""
    if action.choices and not action.metavar:
        value = "|".join(map(str, action.choices))
    text = one_line(formatter._expand_help(action)) if action.help else ""
    return Entry(list(action.option_strings), value and f" {value}", text)


def describe_parser(parser: argparse.ArgumentParser, summary: str) -> Command:
    usage = one_line(parser.format_usage().removeprefix("usage:"))
    command = Command(parser.prog, summary, [usage], paragraphs(parser.description))
    command.epilogue = paragraphs(parser.epilog)
    for group in parser._action_groups:
        title = group.title or "options"
        for action in group._group_actions:
            if isinstance(action, argparse._SubParsersAction):
                command.subcommands += [
                    describe_parser(action.choices[choice.dest], choice.help or "")
                    for choice in action._choices_actions
                ]
            elif action.help != argparse.SUPPRESS:
                heading = HEADINGS.get(title, title[0].upper() + title[1:])
                entry = describe_action(action, parser._get_formatter())
                command.sections.setdefault(heading, []).append(entry)
    return command
