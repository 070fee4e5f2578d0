# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image inspect`, `ls`, `put`, `get` and `resize`."""

import fcntl
import io
import json
import os
import random
import signal
import stat

import pytest
from rkt_io.host import Error, run_tool
from rkt_io.images.stream import Entry
from rkt_io.images.transfer import extract
from rkt_io.images.tree import Node, folder_node, link_node
from support.image import MIB, create_image, read_file
from support.luks import encrypt_image, generate_key

from tests.tools.images.user import ODD_NAMES, wait_until

DATA = random.Random(1).randbytes(3 * MIB + 5)


class Disk:
    """An image that has /data, and the commands on it."""

    def __init__(self, user, key_file, kind="fresh"):
        self.user, self.key_file = user, key_file
        self.path = user / "my disk, é:1.img"
        self.options = ("--key-file", key_file) if key_file else ()
        user.write("data", DATA)
        protection = (f"--encrypt={kind}", *self.options) if key_file else ()
        self.size = (48 + 16 * (kind == "xts")) * MIB
        sources = ("--copy", "data:/", "--program", "busybox")
        user.image("create", self.path.name, "--size", str(self.size), *sources, *protection)

    def words(self, command, *words):
        return (command, self.path.name, *self.options, *words)

    def __call__(self, *words, **settings):
        return self.user.image(*self.words(*words), **settings)

    def refused(self, words, *causes):
        self.user.refused(self.words(*words.split()), *causes)

    def free_size(self):
        return json.loads(self("inspect", "--json").stdout)["file_system"]["free_size"]

    def stated_size(self):
        facts = json.loads(self("inspect", "--json").stdout)
        return (facts["encryption"] or {}).get("disk_size", facts["size"])

    def check(self):
        assert read_file(self.user.check(self.path.name, self.key_file), "/data") == DATA


@pytest.fixture(params=["plain", "fresh", "xts"])
def disk(request, user):
    return Disk(user, None if request.param == "plain" else "key", request.param)


@pytest.fixture
def encrypted(user):
    return Disk(user, "key")


def test_a_tree_comes_back_as_it_went_in(user, disk):
    for name in ODD_NAMES:
        user.write(f"top/{name}/{name}", os.fsencode(name), 0o640)
    os.link(user.write("top/big", DATA, 0o755), user / "top/twin")
    (user / "top/link").symlink_to("/data")
    os.truncate(user.write("top/sparse", "start"), 200 * MIB)
    os.setxattr(user / "top/big", "user.note", b"kept")
    disk("put", "top", "/new/place")
    disk("get", "new/place", "back")

    def describe(top):
        found = {str(path.relative_to(top)): path.lstat() for path in top.rglob("*")}
        return {name: (s.st_mode, s.st_nlink, s.st_mtime_ns) for name, s in found.items()}

    assert describe(user / "back") == describe(user / "top")
    run_tool("diff", "--recursive", "--no-dereference", user / "top", user / "back")
    assert os.getxattr(user / "back/twin", "user.note") == b"kept"
    assert (user / "back/sparse").stat().st_blocks < 1000
    assert disk("get", "/new/place/link", "-").stdout_bytes == DATA
    assert "new\\nline" in disk("ls", "/new/place").stdout.splitlines()
    disk.check()


def test_where_put_and_get_place_files(user, encrypted):
    disk = encrypted
    user.write("conf", "one", 0o600)
    disk("put", "conf", "/etc", "--owner", "nobody")
    disk("put", "conf", "/fresh/")
    disk("put", "-", "/etc/conf", stdin=b"two")
    line = disk("ls", "-l", "/etc/conf").stdout.split()
    assert line[:4] == ["-rw-------", "65534", "65534", "3"]
    user.write("more/bin/tool", "x")
    disk("put", "more", "/")
    assert {"tool", "busybox"} <= set(disk("ls", "/bin").stdout.split())

    disk.refused("get /etc/conf", "conf exists already", "--force")
    disk("get", "/etc/conf", "--force")
    disk("get", "/fresh/conf", "more")
    assert [(user / name).read_text() for name in ("conf", "more/conf")] == ["two", "one"]
    disk.refused("get /missing", "/missing: No such file")
    disk.refused("get /etc conf", "conf exists already")
    disk.refused("get /etc -", "not a regular file")
    disk.refused("ls /data/x", "Not a directory")
    disk.refused("put conf /data/x", "Not a directory")
    disk.refused("put conf /x --owner redis", "no user redis")
    user.refused(disk.words("get", "/data", disk.path.name, "--force"), "the image itself")
    os.mkfifo(user / "pipe")
    disk.refused("get /etc/conf pipe --force", "pipe is not a regular file")
    assert (user / "pipe").is_fifo()


def test_a_put_that_fails_changes_nothing(user, encrypted):
    disk = encrypted
    before, free_size = user.listing(disk.path, *disk.options), disk.free_size()
    user.write("top/data", "new")
    user.write("top/etc", "a file where the image has a folder")
    disk.refused("put top /", "/etc is a folder")
    (user / "top/etc").rename(user / "top/huge")
    user.write("top/huge", b"x" * 60 * MIB)
    disk.refused("put top /", "/huge: No space left", "resize")
    assert (user.listing(disk.path, *disk.options), disk.free_size()) == (before, free_size)
    disk.check()


@pytest.mark.parametrize("victim", ["command", "enclave"])
def test_a_put_that_is_killed_leaves_the_old_file(user, encrypted, victim):
    disk = encrypted
    disk("resize", "400M")
    user.write("big", DATA * 100)
    with user.start_image(*disk.words("put", "big", "/data")) as process:

        def has_sent_much():
            with open(f"/proc/{process.pid}/io") as file:
                return int(file.read().split("wchar:")[1].split()[0]) > 60 * MIB

        wait_until(has_sent_much)
        process.send_signal(signal.SIGSTOP)
        if victim == "enclave":
            with open(f"/proc/{process.pid}/task/{process.pid}/children") as file:
                os.kill(int(file.read()), signal.SIGKILL)
        process.send_signal(signal.SIGKILL)
    with disk.path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
    result = disk("get", "/data", "-")
    assert result.stdout_bytes == DATA
    assert ("journal has been replayed into a copy" in result.stderr) == (victim == "enclave")
    disk("put", "data", "/again")
    assert ".rkt-io" not in disk("ls").stdout and disk.free_size() > 300 * MIB


def test_resize(user, disk):
    free_size, file_size = disk.free_size(), disk.path.stat().st_size
    disk("resize", "+0.25GiB")
    assert disk.stated_size() == disk.size + 256 * MIB
    assert disk.free_size() > free_size + 240 * MIB
    # The last of these ends up where shrinking must move it from.
    user.write("filler", DATA * 50)
    disk("put", "filler", "/filler")
    disk("put", "data", "/data")
    disk.refused("resize 100M", "too small")
    disk("put", "-", "/filler", stdin=b"")
    disk.path.chmod(0o640)
    names = user.names()
    disk("resize", str(disk.size))
    status = disk.path.stat()
    assert (status.st_size, stat.S_IMODE(status.st_mode)) == (file_size, 0o640)
    assert user.names() == names
    disk.check()


def test_luks1_from_stock_tools(caller):
    plain = create_image(caller / "plain.img", files={"/data": DATA})
    encrypt_image(plain, caller / "a.img", generate_key(caller / "key"), version=1)
    assert "LUKS1" in caller.image("inspect", "a.img").stdout
    for size in ("+20M", "48M"):
        caller.image("resize", "a.img", size, "--key-file", "key")
        assert caller.read("a.img", "/data", "--key-file", "key") == DATA


def test_a_running_image_is_left_alone(user, encrypted):
    disk = encrypted
    program, size = ("sh", "-c", "echo ready; read line"), disk.path.stat().st_size
    commands = [disk.words(*each.split()) for each in ("ls", "put data /x", "resize +8M")]
    commands.append(("create", disk.path.name, "--size", "30M", "--force"))
    with user.start_run(*disk.options, disk.path, *program) as running:
        running.wait_for("ready")
        for process in [user.start_image(*words) for words in commands]:
            with process:
                result = process.wait()
            assert result.status == 1 and "is in use" in result.stderr
        running.wait(stdin=b"\n").check()
    assert disk.path.stat().st_size == size


def test_keys_and_files_that_are_wrong(user, encrypted):
    name, before = encrypted.path.name, encrypted.path.read_bytes()
    assert "pass --key-file" in user.image("inspect", name).stdout
    user.refused(["ls", name], "is encrypted; pass --key-file")
    for words in (["ls"], ["inspect"], ["resize", "+1G"], ["put", "data", "/x"]):
        user.refused([words[0], name, *words[1:], "--key-file", "data"], "wrong key")
    user.refused(["ls", name, "--key-file", "missing"], "key file missing")
    user.refused(["ls", "data", "--key-file", "key"], "not encrypted")
    user.refused(["inspect", "data"], "data is not an ext4")
    user.refused(["ls", "."], "is a folder")
    user.refused(["ls", "missing.img"], "missing.img: No such file")
    encrypted("get", "/etc")
    assert encrypted.path.read_bytes() == before
    encrypted.path.chmod(0o444)
    encrypted.refused("put data /x", "write-protected")


def test_get_lends_no_rights(caller):
    caller.write("top/tool", "x", 0o6755)
    caller.image("create", "a.img", "--from-dir", "top")
    caller.image("get", "a.img", "/", "back")
    assert stat.S_IMODE((caller / "back/tool").stat().st_mode) == 0o755


@pytest.mark.parametrize("path", ["link/victim", "link", "../outside/victim", "{}/victim", "twin"])
def test_a_forged_image_cannot_make_get_write_outside(tmp_path, path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "victim").write_text("precious")
    target = outside / "victim" if path == "link" else outside
    file = Node(stat.S_IFREG | 0o644, target="link/victim")
    entries = [
        Entry("link", link_node(str(target)), 0, False),
        Entry(path.format(outside), file, 0, is_hard_link=path == "twin"),
    ]
    top = Entry(".", folder_node(), 0, False)
    with pytest.raises(Error, match=r"damaged|exists"):
        extract(top, iter(entries), io.BytesIO(bytes(16)), tmp_path / "new", print)
    assert (outside / "victim").read_text() == "precious"
    assert (outside / "victim").stat().st_nlink == 1


def test_rm(user, encrypted):
    disk = encrypted
    for name in ODD_NAMES:
        user.write(f"top/{name}/{name}", "x")
    (user / "top/link").symlink_to("/etc")
    (user / "top/here").symlink_to(".")
    disk("put", "top", "/top")
    before = user.listing(disk.path, *disk.options)
    disk.refused("rm /data /missing", "/missing: No such file")
    disk.refused("rm /data /top", "/top is a folder", "--recursive")
    disk.refused("rm -f /data /data/x", "Not a directory")
    for path in ("/", "//", "/top/..", "/top/./"):
        disk.refused(f"rm -r {path}", "name what is to go")
    assert user.listing(disk.path, *disk.options) == before

    disk("rm", "-rf", "top/link/", "/missing", "/top/here", "/top/here/a b", "/top/a b/a b")
    after = user.listing(disk.path, *disk.options)
    assert before.keys() - after.keys() == {"top/link", "top/here", "top/a b", "top/a b/a b"}
    disk("rm", "-r", "/top", "/top")
    assert set(user.listing(disk.path, *disk.options)) == {p for p in before if p[:3] != "top"}
    disk.check()


def test_rm_makes_room_in_a_full_image(user, encrypted):
    disk, free_size = encrypted, encrypted.free_size()
    result = user.run(*disk.options, disk.path, "sh", "-c", "yes > /filler")
    assert "No space left" in result.stderr
    disk("rm", "/filler")
    assert disk.free_size() > free_size - MIB
