# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image check` on a fresh disk that the host has damaged."""

import pytest
from support.fresh_format import JOURNAL, SUPERBLOCKS
from support.launching import digest

from tests.tools.images.damage import SECRET, Victim

KEY = ("--key-file", "key")


@pytest.fixture
def image(user):
    return Victim(user, "fresh")


def check(user, *options):
    return user.attempt("check", "a.img", *KEY, *options)


def test_forged_file_is_named_until_it_is_replaced(user, image):
    state = user.fresh_state("a.img", "key")
    user.flip("a.img", state.place(0, state.find(SECRET * 2)))
    for options in ((), ("--repair",)):
        result = check(user, *options)
        assert result.status == 1 and "/victim/file cannot be read" in result.stdout, result
    user.refused(("get", "a.img", *KEY, "/victim/file", "copy"), "a.img")
    user.image("put", "a.img", *KEY, "top/kept", "/victim/file")
    check(user).check()


def test_a_forged_file_is_found_at_any_depth(user, image):
    path = "deep/" + "d/" * 100 + "file"
    user.write(path, b"far down" * 999)
    user.image("put", "a.img", *KEY, "deep", "/deep")
    state = user.fresh_state("a.img", "key")
    user.flip("a.img", state.place(0, state.find(b"far down" * 2)))
    assert "/d/file cannot be read" in check(user).stdout


def test_lost_leaf_costs_only_the_files_below_it(user, image):
    user.write("large", b"." * (2 << 20) + b"middle" + b"." * (2 << 20))
    user.image("put", "a.img", *KEY, "large", "/")
    state = user.fresh_state("a.img", "key")
    user.flip("a.img", state.place(1, state.find(b"middle") // 128))
    before = digest(image.path)
    assert "add --repair" in check(user).stderr and digest(image.path) == before
    assert "/large cannot be read" in check(user, "--repair").stdout
    user.image("put", "a.img", *KEY, "top/kept", "/large")
    check(user).check()
    assert image.shell("cat /kept").check().stdout_bytes == SECRET


def test_repair_goes_back_to_before_a_damaged_record(user, image):
    image.crash()
    assert user.fresh_state("a.img", "key").record_count > 1
    user.flip("a.img", JOURNAL)
    assert "--repair" in image.shell("true").stderr
    assert "are lost" in check(user, "--repair").check().stdout
    assert image.shell("cat /kept").check().stdout_bytes == SECRET


def test_repair_never_formats(user, image):
    for place in SUPERBLOCKS:
        user.flip("a.img", place)
    before = digest(image.path)
    assert "beyond repair" in check(user, "--repair").stderr and digest(image.path) == before
