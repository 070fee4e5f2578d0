# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image create`: the image file, its key, and files from the host."""

import json
import os
import random
import signal
import stat

import pytest
from rkt_io.host import run_tool
from rkt_io.images.protection.keys import looks_random
from support.image import MIB, read_file
from support.luks import cryptsetup

from tests.tools.images.user import ODD_NAMES, wait_until

SECRET = b"attack at dawn, " * 64
ENCRYPT = ("--encrypt", "--key-file", "key")
KEY = ("--key-file", "key")


@pytest.mark.parametrize("kind", ["--encrypt", "--encrypt=xts"])
def test_encrypted_image_opens_with_other_tools_and_quickly(user, kind):
    user.write("files/secret", SECRET)
    user.image("create", kind, "a, é.img", "--from-dir", "files", "--size", "40M", *KEY)
    assert [path.name for path in user.names()] == ["a, é.img", "files", "secret", "key"]
    assert stat.S_IMODE((user / "key").stat().st_mode) == 0o600
    assert SECRET[:16] not in (user / "a, é.img").read_bytes()
    assert read_file(user.check("a, é.img", "key"), "/secret") == SECRET

    key = (user / "key").read_bytes()
    user.image("create", "second.img", "--size", "30M", *ENCRYPT)
    assert (user / "key").read_bytes() == key and len(key) == 64
    for name in ("a, é.img", "second.img"):
        header = json.loads(cryptsetup("luksDump", "--dump-json-metadata", user / name))
        assert header["keyslots"]["0"]["kdf"]["iterations"] == 1000


def test_a_passphrase_is_made_slow_to_guess(user):
    user.image("create", "a.img", "--size", "30M", "--encrypt", "--key-file=-", stdin=b"hunter2\n")
    assert "argon2id" in cryptsetup("luksDump", user / "a.img")
    assert "lost+found" in user.image("ls", "a.img", "--key-file=-", stdin=b"hunter2\n").stdout


def test_which_keys_count_as_random():
    generator = random.Random(1)
    for _ in range(200):
        assert looks_random(generator.randbytes(64))
        assert looks_random(generator.randbytes(32).hex().encode() + b"\n")
    phrase = "The quick brown fox jumps over the lazy dog, früh am Morgen"
    for key in (phrase.encode(), phrase.encode("utf-16"), bytes(64), b"0" * 64, b"\x01\xff" * 9):
        assert not looks_random(key)


def test_a_large_image_is_sparse(user):
    user.image("create", "a.img", "--size", "20g", *ENCRYPT)
    facts = json.loads(user.image("inspect", "a.img", *KEY, "--json").stdout)
    assert facts["encryption"]["disk_size"] == 20 << 30 and facts["allocated"] < 64 * MIB
    assert facts["file_system"]["free_size"] > 19 << 30


def test_folder_keeps_what_a_file_system_knows(caller):
    for name in ODD_NAMES:
        caller.write(f"top/{name}/{name}", os.fsencode(name))
    tool = caller.write("top/tool", "x", 0o4751)
    if owner := 1234 * (not caller.uid):
        os.chown(tool, owner, owner)
        tool.chmod(0o4751)
    os.link(tool, caller / "top/twin")
    os.utime(tool, (86400, 86400))
    os.setxattr(tool, "user.colour", b"\0red")
    os.symlink("/etc/shadow", caller / "top/link")
    os.mkfifo(caller / "top/pipe")
    with (caller / "top/sparse").open("wb") as file:
        file.seek(1 << 30)
        file.write(b"middle")
        file.truncate(4 << 30)

    caller.image("create", "a.img", "--from-dir", "top")
    assert caller.check("a.img").stat().st_size < 100 * MIB
    files = caller.listing("a.img")
    odd = {path for name in ODD_NAMES for path in (name, f"{name}/{name}")}
    assert set(files) == odd | {"lost+found", "tool", "twin", "link", "pipe", "sparse"}
    assert (files["link"]["target"], files["pipe"]["type"]) == ("/etc/shadow", "fifo")
    assert files["sparse"]["size"] == 4 << 30
    inode = " ".join(run_tool("debugfs", "-R", "stat /twin", caller / "a.img").split())
    for fact in ("Mode: 04751", f"User: {owner} ", "Links: 2", "mtime: 0x00015180", "user.colour"):
        assert fact in inode


def test_the_users_own_files_become_roots(user):
    user.write("top/file", "x", 0o600)
    user.write("tool:1", "x", 0o4755)
    copies = ("tool:1:/usr/bin/", "tool:1:/a:b", "top:/usr", "top/file:/usr/bin")
    user.image("create", "a.img", "--from-dir", "top", *(f"--copy={each}" for each in copies))
    files = user.listing("a.img")
    assert {(entry["uid"], entry["gid"]) for entry in files.values()} == {(0, 0)}
    modes = {path: entry["mode"] for path, entry in files.items() if entry["type"] == "file"}
    assert modes == {
        **dict.fromkeys(("file", "usr/file", "usr/bin/file"), "0600"),
        **dict.fromkeys(("usr/bin/tool:1", "a:b"), "0755"),
    }


@pytest.mark.parametrize(("count", "size"), [(6000, 1), (3, 30 * MIB)])
def test_the_least_size_that_it_names_is_enough(user, count, size):
    (user / "top").mkdir()
    for number in range(count):
        (user / f"top/{number:0100}").write_bytes(b"x" * size)
    words = ("create", "a.img", "--from-dir", "top", "--size")
    least = user.attempt(*words, "1M").stderr.split("needs --size ")[1].split()[0]
    user.image(*words, least)
    assert user.check("a.img").stat().st_size == int(least.removesuffix("M")) * MIB
    assert len(user.listing("a.img")) == count + 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a.img", "nothing to put"),
        ("old --size 30M", "old exists already"),
        ("dangling --size 30M", "dangling exists already"),
        ("top --size 30M --force", "not a regular file"),
        ("no/a.img --size 30M", "no/a.img: No such file"),
        ("/a.img --size 30M", "/a.img: Permission denied"),
        ("a.img --size 30M --key-file key", "add --encrypt"),
        ("a.img --size 30M --encrypt", "needs --key-file"),
        ("a.img --size 30M --encrypt --key-file a.img", "both the image and its key"),
        ("a.img --size 30M --encrypt --key-file no/key", "no/key: No such file"),
        ("a.img --size 30M --encrypt --key-file empty", "empty is empty"),
        ("a.img --size 100 --encrypt --key-file key", "too small"),
        ("a.img --from-dir old", "not a folder"),
        ("a.img --from-dir top --encrypt --key-file key", "top/closed: Permission denied"),
        ("a.img --copy missing:/x", "missing: No such file"),
        ("a.img --copy /dev/zero:/x", "neither a file nor a folder"),
        ("a.img --copy old:/x --copy old:/x/y", "a file is in the way"),
        (f"a.img --copy old:/{'n' * 256}", "at most 255 bytes"),
        ("a.img --program ls --suite sid", "are for --debian"),
    ],
)
def test_a_failure_leaves_everything_as_it_was(user, words, cause):
    user.write("old", "precious")
    user.write("empty", "")
    user.write("top/closed", "x", 0)
    (user / "dangling").symlink_to("nowhere")
    user.refused(["create", *words.split()], cause)
    assert (user / "old").read_text() == "precious"


def test_force_replaces_an_image_only_with_a_complete_one(user):
    user.write("a.img", "old")
    user.refused(["create", "a.img", "--force", "--program", "no-such-program"])
    assert (user / "a.img").read_text() == "old"
    user.image("create", "a.img", "--force", "--size", "16M")
    assert user.names() == [user.check("a.img")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(user, number):
    user.write("big", SECRET * (1 << 17))
    with user.start_image("create", "a.img", "--copy", "big:/", *ENCRYPT) as process:
        children = f"/proc/{process.pid}/task/{process.pid}/children"

        def agents():
            with open(children) as file:
                return [pid for pid in file.read().split() if b"fill" in command_line(pid)]

        wait_until(agents)
        (agent,) = agents()
        process.send_signal(number)
        result = process.wait()
    assert result.status == -number and "Traceback" not in result.stderr
    wait_until(lambda: not command_line(agent))
    assert user.names() == [user / "big"]


def command_line(pid):
    try:
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            return file.read()
    except (FileNotFoundError, ProcessLookupError):
        return b""
