# SPDX-License-Identifier: GPL-2.0
"""What all subcommands of rkt-io share."""

import re

import pytest
from rkt_io.host import Error
from rkt_io.values import format_size, parse_size
from support.process import run
from support.runtime import BUILD, LOADER, REPOSITORY


def test_version_is_the_loaders(user):
    with user.start(user.bin / "rkt-io", "--version") as process:
        version = process.wait().check().stdout
    assert version.split() == ["rkt-io", run(LOADER, "--version").stdout.split()[1]]


def test_support_for_tests_is_not_installed():
    installed = {path.name for path in (BUILD / "lib/rkt-io/python/rkt_io").iterdir()}
    assert "cli.py" in installed and not installed & {"lab", "netns.py", "process.py", "image.py"}


def test_sizes_are_read_as_the_loader_reads_them():
    source = (REPOSITORY / "tests/unit/host/values_test.c").read_text()

    def examples(name):
        return re.findall(r'"(.*?)"', re.search(rf"{name}\[\] = {{(.*?)}};", source, re.S)[1])

    assert set(map(parse_size, examples("two_gib"))) == {2 << 30}
    assert (parse_size("1.5g"), parse_size(".5T")) == (1536 << 20, 512 << 30)
    for text in (*examples("wrong"), "\u0663G", "1\u212a"):
        with pytest.raises(Error, match="not a size"):
            parse_size(text)
    assert list(map(format_size, (0, 1023, 1536, 2 << 30))) == ["0 B", "1023 B", "1.5 KiB", "2 GiB"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("mount", "invalid choice"),
        ("create x.img --prog ls", "--prog"),
        ("create x.img --size lots", "'lots' is not a size"),
        ("create x.img --copy file", "SOURCE:DEST"),
        ("create x.img --entrypoint 'open", "No closing quotation"),
        ("create x.img -e NAME", "NAME=VALUE"),
        ("resize x.img", "SIZE"),
    ],
)
def test_mistakes_in_usage(user, words, cause):
    user.refused(words.split(), cause, "--help", status=2)
