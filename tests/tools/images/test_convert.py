# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image convert`, and adding and removing keys."""

import json
import os
import signal

import pytest
from rkt_io.host import MIB, run_tool
from rkt_io.images.protection.encryption import HEADER_SIZE, read_volume_key
from support.image import read_file
from support.launching import digest
from support.process import family, run

from tests.tools.images.damage import KINDS, SECRET, Victim
from tests.tools.images.user import wait_until

KEY, NEW = ("--key-file", "key"), ("--key-file", "new.key")
MAKE_NEW = ("--new-key-file", "new.key")


def kind_of(user, name):
    return json.loads(user.image("inspect", name, "--json").stdout)["encryption"]["cipher"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_becomes_a_fresh_disk_even_after_a_crash(user, kind):
    old = Victim(user, kind)
    old.crash()
    before, has_used_temporary = digest(old.path), user.watch_temporary()
    user.image("convert", "a.img", "b.img", *old.key, *MAKE_NEW)

    assert digest(old.path) == before and not has_used_temporary()
    assert kind_of(user, "b.img") == "rktio-fresh"
    assert SECRET not in (user / "b.img").read_bytes()
    assert (user / "b.img").stat().st_mode & 0o777 == 0o600
    assert (
        user.run(*NEW, "b.img", "cat", "/late", "/kept").check().stdout_bytes == b"late\n" + SECRET
    )
    user.check("b.img", "new.key")


def test_back_to_xts_with_the_same_key_and_another_volume_key(user):
    Victim(user, "fresh")
    user.image("convert", "a.img", "b.img", *KEY, "--encrypt=xts")
    assert kind_of(user, "b.img") == "aes-xts-plain64"
    assert read_file(user.check("b.img", "key"), "/kept") == SECRET
    key = (user / "key").read_bytes()
    assert read_volume_key(user / "a.img", key) != read_volume_key(user / "b.img", key)


@pytest.mark.parametrize("victim", ["command", "enclave"])
def test_interruption_leaves_only_the_old_image(user, victim):
    user.write("top/large", os.urandom(96 * MIB))
    user.image("create", "a.img", "--from-dir", "top", *KINDS["xts"])
    before, names = digest(user / "a.img"), user.names()

    def writers():
        found = []
        for pid in family(command.pid):
            try:
                with open(f"/proc/{pid}/io") as file:
                    written = int(dict(line.split(": ") for line in file)["write_bytes"])
            except (FileNotFoundError, ProcessLookupError):
                continue
            found += [pid] * (pid != command.pid and written > 12 * MIB)
        return found

    with user.start_image("convert", "a.img", "b.img", *KEY, *MAKE_NEW) as command:
        wait_until(writers)
        os.kill(command.pid if victim == "command" else writers()[0], signal.SIGKILL)
        assert command.wait().status == (-signal.SIGKILL if victim == "command" else 1)
    assert (digest(user / "a.img"), user.names()) == (before, names)


def test_forged_sector_is_not_copied_as_zeroes(user):
    old = Victim(user, "fresh")
    state = user.fresh_state("a.img", "key")
    user.flip("a.img", state.place(0, state.find(SECRET * 2)))
    user.refused(("convert", "a.img", "b.img", *old.key), "a.img")


def test_sector_with_a_bad_tag_stops_it_only_if_a_file_has_it(user):
    old = Victim(user, "integrity")
    old.forge(7000)
    user.image("convert", "a.img", "b.img", *KEY)
    assert user.read("b.img", "/victim/file", *KEY) == SECRET * 1000
    old.forge(old.block_of("/victim/file"))
    user.refused(("convert", "a.img", "c.img", *KEY), "fail their integrity check")


def test_mistakes(user):
    user.image("create", "a.img", "--size=32M", *KINDS["xts"])
    user.write("wrong", "wrong")
    user.refused(("convert", "a.img", "a.img", *KEY), "a.img exists")
    user.refused(("convert", "a.img", "b.img"), "pass --key-file")
    user.refused(("convert", "a.img", "b.img", "--key-file", "wrong", *MAKE_NEW), "key")
    user.refused(("convert", "a.img", "b.img", "--key-file=-", "--new-key-file=-"), "both keys")
    os.truncate(user.write("small.img", ""), 8 * MIB)
    run_tool("mkfs.ext4", "-q", "-b", "1024", user / "small.img")
    user.refused(("convert", "small.img", "b.img", *MAKE_NEW), "units of 1024 bytes")
    user.refused(("key", "add", "small.img", *MAKE_NEW), "not encrypted")


@pytest.mark.parametrize("kind", ["fresh", "xts", "integrity"])
def test_a_key_is_replaced_and_the_data_stays(user, kind):
    image = Victim(user, kind)
    data = image.path.read_bytes()[HEADER_SIZE:]
    user.refused(("key", "remove", "a.img", *KEY), "only key")
    user.refused(("key", "add", "a.img", *KEY, "--new-key-file", "key"), "already")
    user.image("key", "add", "a.img", *KEY, *MAKE_NEW)
    assert user.read("a.img", "/kept", *KEY) == SECRET
    user.image("key", "remove", "a.img", *KEY)

    user.refused(("ls", "a.img", *KEY), "key")
    user.refused(("key", "add", "a.img", *KEY, "--new-key-file", "third.key"), "key")
    assert image.path.read_bytes()[HEADER_SIZE:] == data
    assert user.run(*NEW, "a.img", "cat", "/kept").check().stdout_bytes == SECRET


def test_a_key_in_two_slots_is_removed_from_both(user):
    image = Victim(user, "fresh")
    user.image("key", "add", "a.img", *KEY, *MAKE_NEW)
    user.refused(("key", "add", "a.img", *KEY, *MAKE_NEW), "already")
    quickly = ("--pbkdf=pbkdf2", "--pbkdf-force-iterations=1000")
    key = user / "key"
    run("cryptsetup", "luksAddKey", *quickly, "--key-file", key, image.path, key).check()
    user.image("key", "remove", "a.img", *KEY)
    user.refused(("ls", "a.img", *KEY), "wrong key")
    assert user.read("a.img", "/kept", *NEW) == SECRET


def test_cryptsetup_does_not_begin_to_reencrypt_a_fresh_disk(user):
    image = Victim(user, "fresh")
    before = digest(image.path)
    options = ("--batch-mode", "--force-offline-reencrypt", "--cipher=aes-xts-plain64")
    result = run("cryptsetup", "reencrypt", *options, "--key-file", user / "key", image.path)
    assert result.status and "not supported" in result.stderr
    assert digest(image.path) == before


def test_keys_of_a_running_image_are_left_alone(user):
    Victim(user, "fresh")
    with user.start_run(*KEY, "a.img", "sh", "-c", "echo ready; read _") as running:
        running.wait_for("ready")
        user.refused(("key", "add", "a.img", *KEY, *MAKE_NEW), "in use")
        user.refused(("convert", "a.img", "b.img", *KEY), "in use")
