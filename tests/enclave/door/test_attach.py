# SPDX-License-Identifier: GPL-2.0
"""rkt-io attach: the root that it makes, its disks, and that it leaves nothing behind."""

import hashlib
import json
import random
import signal

import pytest
from rkt_io.host import run_tool
from rkt_io.runs import disks, frames
from support import MUSL, program
from support.image import check_image, copy_image, create_image, read_file
from support.launching import Terminal, digest
from support.luks import encrypt_image
from support.named import client, client_command, knock, named, shell, take_frame
from support.process import Process

LARGE = random.Random(1).randbytes(24 << 20)


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    files = {
        "/etc/passwd": b"root:x:0:0:tools:/root:/bin/sh\nclash:x:999:5::/:\nown:x:5:5::/:\n",
        "/etc/rkt-io/start": b"version 1\nenv PATH=/opt:/bin\n",
        "/opt/tool": b"#!/bin/sh\necho a tool\n",
        "/large": LARGE,
        MUSL: b"",
    }
    image = tmp_path_factory.mktemp("tools") / "tools.img"
    return create_image(image, ["busybox", program("commands", "musl")], files)


@pytest.fixture
def empty(tmp_path):
    return create_image(tmp_path / "a,b.img", free_size=64 << 20)


def at(image, rest):
    return f"{str(image).replace(',', ',,')},at={rest}"


def attach(tools, script, *options, name="app"):
    return client("attach", name, "--tools", tools, *options, "sh", "-c", script)


def writes():
    counters = json.loads(client("stats", "app").stdout)["disks"]
    return [each["written_bytes"] for each in counters.values()]


def test_the_shell_has_the_tools_and_sees_the_program(assert_tidy, tools):
    shell("app", "sync")
    before = digest(tools), writes()
    script = """
        tool; commands-musl 'echo musl'; id -un; id -u own; grep peer /etc/hosts
        cat /var/lib/cntr/srv/data; pidof sleep | wc -w; echo $COLOUR $LD_BIND_NOW $PATH
        touch ~/a /tmp/b && echo $HOME; sha1sum < /large
    """
    assert attach(tools, script).check().stdout.splitlines() == [
        *("a tool", "musl", "service", "5", "10.1.2.3 peer", "the program's", "1"),
        *("blue /opt:/bin", "/home/attached", f"{hashlib.sha1(LARGE).hexdigest()}  -"),
    ]
    result = attach(tools, "rm /opt/tool; touch /var/lib/cntr/new; sync", "-u", "root")
    assert result.stderr == "touch: /var/lib/cntr/new: Read-only file system\n"
    assert_tidy()
    assert (digest(tools), writes()) == before


def test_write_is_for_rescue(app, tools):
    attach(tools, "echo mended > /var/lib/cntr/srv/new", "--write", "--user=root").check()
    assert shell("app", "cat /srv/new") == "mended\n"


def test_a_terminal_gets_a_shell(app, tools):
    command = client_command("attach", "app", "--tools", tools)
    with Terminal() as terminal, terminal.start(command) as process:
        terminal.expect("$ ")
        terminal.type("tty; tool; exit 4\n")
        terminal.expect("/dev/pts/0\r\na tool\r\n")
        assert process.wait(60) == 4


def test_disks_come_and_go_cleanly(assert_tidy, tools, empty, tmp_path):
    inner, xfs = copy_image(tools, tmp_path / "inner.img"), tmp_path / "xfs.img"
    run_tool("mkfs.xfs", "-d", f"file,name={xfs},size=300m")
    options = (
        "--disk",
        at(inner, "/out/in,ro"),
        "--disk",
        at(empty, "/out/"),
        "--disk",
        at(xfs, "/x"),
    )
    script = "cp /out/in/large /out/copy; echo x > /x/y; touch /out/in/no; cd /out; sleep 100 &"
    result = attach(tools, script, "-u0", "-w/out", *options).check()
    assert result.stderr == "touch: /out/in/no: Read-only file system\n"
    check_image(empty)
    run_tool("xfs_repair", "-n", "-f", xfs)
    assert read_file(empty, "/copy") == LARGE
    assert attach(tools, "cat /x/y", "--disk", at(xfs, "/x,ro")).check().stdout == "x\n"
    assert_tidy()


def test_a_disk_is_closed_when_the_program_ends(slim, tools, empty):
    script = "cp /large /out/copy; echo copied; sleep 1000"
    words = ("attach", "short", "--tools", tools, "--disk", at(empty, "/out"), "sh", "-c", script)
    with (
        named("short", slim, "sh", "-c", "echo ready; read line") as enclave,
        Process(client_command(*words)) as inside,
    ):
        inside.wait_for("copied")
        assert enclave.wait(stdin=b"\n").check().stderr == ""
        assert inside.wait().stderr == "rkt-io: the program has ended\n"
    check_image(empty)
    assert read_file(empty, "/copy") == LARGE


def test_a_write_that_the_client_cannot_make_is_a_failure(assert_tidy, tools, empty):
    words = ("attach", "app", "-u0", "--tools", tools, "--disk", at(empty, "/out"))
    limited = ("prlimit", f"--fsize={16 << 20}", *client_command(*words, "cp", "/large", "/out"))
    with Process(limited) as process:
        result = process.wait()
    assert result.status and f"{empty}: File too large" in result.stderr
    assert "/out" in result.stderr
    assert_tidy()


def test_bad_images(assert_tidy, app, tools, tmp_path, key_file, slim):
    (tmp_path / "noise").write_bytes(LARGE[: 1 << 20])
    (tmp_path / "nothing").touch()
    encrypt_image(slim, tmp_path / "locked.img", key_file)
    run_tool("debugfs", "-w", "-R", "feature needs_recovery", slim)
    for image, options, cause in (
        (tmp_path / "noise", (), "the tools image has no sound ext4 or xfs"),
        (tmp_path / "nothing", (), "is not an image"),
        (tmp_path / "locked.img", (), "is encrypted"),
        (tmp_path / "absent", (), "No such file"),
        (tmp_path, (), "is not an image"),
        (app.image, (), "is in use"),
        (slim, (), "the tools image was not unmounted"),
        (tools, ("--disk", at(tmp_path / "noise", "/a")), "the disk for /a has no sound"),
        (tools, ("--disk", "a,at=/a", "--disk", "b,at=/a/"), "two disks are to be mounted at /a"),
        (tools, ("--disk", "a,at=relative"), "expected an absolute path"),
        (tools, ("--disk", "a,at=/a,raw"), "is not FILE,at=DIR"),
    ):
        result = attach(image, "true", *options)
        assert result.status in (2, 125) and cause in result.stderr, result
    assert_tidy()


def test_an_image_cannot_ask_for_a_panic(assert_tidy, tools, tmp_path):
    image = copy_image(tools, tmp_path / "panicky.img")
    run_tool("tune2fs", "-e", "panic", image)
    run_tool("debugfs", "-w", "-R", "sif /large block[0] 0", image)
    assert "/large" in attach(image, "cat /large").stderr
    assert_tidy()


def serve_for_a_while(tools, requests):
    """A client that answers so many reads, and then vanishes in the middle of an answer."""
    entries = [("job", "attach"), ("disk", f"{tools.stat().st_size} ro /")]
    entries += [("argument", each) for each in ("sh", "-c", "cat /large /large > /dev/null")]
    with knock("app") as connection, tools.open("rb") as file:
        connection.sendall(frames.frame(frames.START, 0, frames.pack_entries(entries)))
        credit = frames.window_of(frames.FIRST_DISK)
        while (frame := take_frame(connection))[0] != frames.EXIT:
            if frame[0] == frames.CREDIT:
                credit += frames.CREDIT_SIZE.unpack(frame[2])[0]
                continue
            for _, _, _, cookie, offset, size in disks.REQUEST.iter_unpack(frame[2]):
                file.seek(offset)
                reply = disks.REPLY.pack(disks.REPLY_MAGIC, 0, cookie) + file.read(size)
                is_last = not requests or len(reply) > min(credit, frames.MAX_FRAME_SIZE)
                reply = reply[: min(credit, 700)] if is_last else reply
                connection.sendall(frames.frame(frames.DATA, frames.FIRST_DISK, reply))
                if is_last:
                    return
                requests, credit = requests - 1, credit - len(reply)


def test_a_hundred_clients_die_in_the_middle_of_a_read(assert_tidy, tools):
    shell("app", "sync")
    before = writes()
    for number in range(100):
        serve_for_a_while(tools, number % 33)
    assert_tidy()
    assert writes() == before


def test_a_killed_agent_takes_its_disk_along(assert_tidy, tools):
    script = "echo ready; read line; kill -9 $PPID; cat /large"
    words = ("attach", "app", "-u0", "--tools", tools, "sh", "-c", script)
    with Process(client_command(*words)) as inside:
        inside.wait_for("ready")
        result = inside.wait(stdin=b"\n")
    assert result.status == 125 and "connection to the enclave was lost" in result.stderr
    assert_tidy()


def test_a_stalled_client_is_dropped_when_a_disk_waits_for_it(assert_tidy, tools, empty):
    script = "echo ready; while :; do cp /large /out/copy; done"
    words = ("attach", "app", "-u0", "--tools", tools, "--disk", at(empty, "/out"))
    with Process(client_command(*words, "sh", "-c", script)) as inside:
        inside.wait_for("ready")
        inside.send_signal(signal.SIGSTOP)
        assert shell("app", "dd if=/dev/zero of=/tmp/own bs=1M count=8 conv=fsync 2>&1; sync")
        assert_tidy()
