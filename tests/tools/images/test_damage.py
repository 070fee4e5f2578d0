# SPDX-License-Identifier: GPL-2.0
"""What runs and commands do about a damaged file system, and `rkt-io image check`."""

import os

import pytest
from rkt_io.host import MIB, run_tool
from support.launching import assert_one_line, digest

from tests.tools.images.damage import KINDS, SECRET, Victim

REPAIR = "rkt-io image check --repair"


@pytest.fixture
def plain(user):
    return Victim(user, "plain")


@pytest.mark.parametrize("kind", KINDS)
def test_damage_stops_all_writing_until_it_is_repaired(user, kind):
    victim = Victim(user, kind)
    assert "is sound" in user.image(*victim.words("check")).stderr
    victim.damage()
    result = victim.shell(
        "exec 3>/open; sync; cat /victim/file; touch /new; echo x >&3; cat /kept; exit 0"
    )
    assert (result.status, result.stdout_bytes) == (125, SECRET)
    assert result.stderr.count("Read-only file system") == 2
    assert "a.img is damaged" in result.stderr and REPAIR in result.stderr

    before, names = digest(victim.path), user.names()
    assert_one_line(victim.shell("true"), "a.img is marked as damaged", REPAIR)
    user.refused(victim.words("put", "top/kept", "/new"), REPAIR)
    if kind != "integrity":
        user.refused(victim.words("resize", "+8M"), REPAIR)
    else:
        # dm-integrity renews its own journal when it is opened for writing, before the mark shows.
        before = digest(victim.path)
    assert user.read(victim.name, "/kept", *victim.key) == SECRET
    result = user.attempt(*victim.words("check"))
    assert result.status == 1 and "a.img is damaged; add --repair" in result.stderr
    assert "Directory inode" in result.stdout
    assert digest(victim.path) == before

    user.image(*victim.words("check", "--repair"))
    user.image(*victim.words("check"))
    result = victim.shell("touch /new && cat /kept /lost+found/*").check()
    assert result.stdout_bytes == SECRET * 1001
    assert user.names() == names
    assert (SECRET in victim.path.read_bytes()) == (kind == "plain")
    if kind != "integrity":
        user.check(victim.name, "key" if victim.key else None)


@pytest.mark.parametrize("mode", ["rw", "ro"])
def test_damage_on_a_further_disk_is_reported(user, plain, mode):
    plain.damage()
    disk = plain.as_disk(f"at=/mnt,{mode}")
    result = user.run("--disk", disk, "shell.img", "sh", "-c", "ls /mnt/victim; touch /new")
    assert result.status == 125 and "a.img is damaged" in result.stderr
    assert "shell.img" not in result.stderr


@pytest.mark.parametrize("option", ["--read-only", "--ephemeral"])
def test_damage_is_reported_by_those_who_only_read(user, plain, option):
    plain.damage()
    before = digest(plain.path)
    plain.shell("cat /kept", option).check()
    result = plain.shell("ls /victim; exit 0", option)
    assert result.status == 125 and "a.img is damaged" in result.stderr
    assert plain.shell("ls /victim; exit 3", option).status == 3
    # Linux skips a folder's bad block, so the copy would lack files.
    user.refused(plain.words("get", "/victim", "back"), "a.img is damaged")
    assert digest(plain.path) == before


def test_a_program_cannot_feign_damage(plain):
    plain.shell("echo '<2>EXT4-fs error (device nvme0n1): x' > /dev/kmsg").check()


@pytest.mark.parametrize(("state", "cause"), [(3, "marked as damaged"), (0, "may be damaged")])
def test_a_mark_alone_needs_a_repair(user, plain, state, cause):
    run_tool("debugfs", "-w", "-R", f"ssv state {state}", plain.path)
    assert_one_line(plain.shell("true"), cause, REPAIR)
    plain.shell("true", "--read-only").check()
    user.refused(plain.words("check"), "is damaged")
    user.image(*plain.words("check", "--repair"))
    plain.shell("true").check()


def test_a_lost_superblock_is_restored_from_its_copy(user):
    user.write("kept", SECRET)
    user.image("create", "a.img", "--size", "300M", "--copy", "kept:/")
    with (user / "a.img").open("r+b") as file:
        file.write(bytes(4096))
    user.refused(["check", "a.img"], "is damaged")
    user.image("check", "a.img", "--repair")
    assert user.read("a.img", "/kept") == SECRET


def test_a_file_that_is_no_image_is_left_alone(user):
    notes = user.write("notes", SECRET * 100000)
    user.refused(["check", "notes", "--repair"], "notes", "beyond repair")
    assert notes.read_bytes() == SECRET * 100000


def test_a_forged_sector_is_named_and_never_zeroed(user):
    victim = Victim(user, "integrity")
    victim.forge(victim.block_of("/victim/file"))

    for words in (["check"], ["check", "--repair"]):
        result = user.attempt(*victim.words(*words))
        assert result.status == 1 and "fail their integrity check" in result.stderr
        assert "/victim/file cannot be read" in result.stdout
    user.image(*victim.words("put", "top/kept", "/victim/file"))
    user.image(*victim.words("check"))


@pytest.mark.parametrize(("script", "sector"), [("ls /mnt/d", 512), ("touch /mnt/d/new", 4096)])
def test_xfs(user, plain, script, sector):
    image = user.write("x.img", b"")
    os.truncate(image, 300 * MIB)
    run_tool("mkfs.xfs", "-q", "-s", f"size={sector}", image)

    def shell(script, mode="rw"):
        return plain.shell(script, "--disk", f"x.img,at=/mnt,{mode}")

    shell("mkdir /mnt/d; cd /mnt/d; touch $(seq 100); cp /kept /mnt").check()
    user.image("check", "x.img")
    inode = shell("stat -c %i /mnt/d").check().stdout.strip()
    steps = (f"-cinode {inode}", "-cdblock 0", "-cwrite -c bhdr.hdr.owner 1")
    run_tool("xfs_db", "-x", *steps, image)
    for mode, action in (("ro", "ls /mnt/d"), ("rw", f"cp /kept /mnt/late; sync; {script}")):
        result = shell(f"{action}; exit 0", mode)
        assert result.status == 125 and "x.img is damaged" in result.stderr

    before = digest(image)
    assert_one_line(shell("true"), "x.img is marked as damaged", REPAIR)
    assert user.read("x.img", "/late") == SECRET
    assert "is damaged" in user.attempt("check", "x.img").stderr
    assert digest(image) == before
    user.image("check", "x.img", "--repair")
    assert shell("touch /mnt/d/new && cat /mnt/late").check().stdout_bytes == SECRET
    run_tool("xfs_repair", "-n", "-f", image)
