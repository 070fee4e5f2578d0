# SPDX-License-Identifier: GPL-2.0
"""`rkt-io snapshot`. tests/software/test_postgres_snapshots.py restores those of a database."""

import array
import io
import socket
import time

import pytest
from rkt_io.host import Error
from rkt_io.images.files import NewFile
from rkt_io.runs import sockets
from rkt_io.runs.snapshots import receive
from support.attesting import failure
from support.image import MIB, create_image, read_file
from support.named import TIMEOUT, client, named, own_runs, shell

BLOCK = 4096
# As in tests/programs/runs/stamps.c.
STRIDE = 7919


@pytest.fixture(autouse=True)
def runs():
    with own_runs():
        yield


def stamping(image, tmp_path, size, *options):
    """A run that stamps the blocks of a raw disk with rising numbers, and discards every fifth."""
    disk = tmp_path / "raw.img"
    with disk.open("wb") as file:
        file.truncate(size)
    options = ("--read-only", "--disk", f"{disk},at=/dev/raw,raw", *options)
    return named("run", image, "/bin/stamps-glibc", "/dev/raw", options=options)


def last_stamp(copy):
    """Fails unless the copy is the disk as it was between two of those writes."""
    words = array.array("Q", copy.read_bytes())
    firsts, lasts = (words[start :: BLOCK // 8] for start in (0, BLOCK // 8 - 1))
    last, count = max(firsts), len(firsts)

    def after(newest):
        expected = array.array("Q", bytes(8 * count))
        for number in range(max(newest - count + 1, 1), newest + 1):
            expected[number * STRIDE % count] = number if number % 5 else 0
        return expected

    assert firsts == lasts
    assert firsts == after(last) or (last % 5 == 4 and firsts == after(last + 1))
    return last


@pytest.mark.parametrize("cache", ["on", "off"])
def test_the_copy_is_the_disk_at_one_instant(image, tmp_path, cache):
    with stamping(image, tmp_path, 16 * MIB + BLOCK, "--host-cache", cache) as run:
        stamps = []
        for number in range(6):
            copy = tmp_path / f"{number}.img"
            assert "the disk at /dev/raw" in client("snapshot", "run", copy).check().stderr
            assert copy.stat().st_mode & 0o777 == 0o600
            stamps.append(last_stamp(copy))
        assert stamps == sorted(set(stamps)) and run.popen.poll() is None


class Slow(io.RawIOBase):
    """A connection that lets the writer get ahead between any two reads."""

    def __init__(self, connection, pause):
        self.connection, self.pause = connection, pause

    def readable(self):
        return True

    def readinto(self, buffer):
        self.pause()
        return self.connection.recv_into(buffer)


def take_slowly(copy, pause):
    with NewFile(copy) as new, sockets.request("run", "snapshot", TIMEOUT) as connection:
        stream = io.BufferedReader(Slow(connection, pause), MIB)
        taken = receive(stream, "run", new, lambda _: None)
        new.publish()
    return taken


def test_what_changes_during_a_slow_copy_is_copied_again(image, tmp_path):
    with stamping(image, tmp_path, 16 * MIB + BLOCK):
        taken = take_slowly(tmp_path / "copy.img", lambda: time.sleep(0.005))
    assert taken.passes > 1 and last_stamp(tmp_path / "copy.img")


def test_a_disk_that_changes_too_fast_is_named(image, tmp_path):
    disk = tmp_path / "raw.img"
    disk.write_bytes(b"x" * 40 * MIB)
    rewrite = "dd if=/tmp/all of=/dev/raw bs=1M oflag=direct"
    with named("run", image, options=("--read-only", "--disk", f"{disk},at=/dev/raw,raw")):
        shell("run", "cat /dev/raw > /tmp/all")
        reads = iter(range(1 << 30))
        with pytest.raises(Error, match=r"raw.img changes faster than it is copied: \d+ MiB"):
            take_slowly(tmp_path / "copy.img", lambda: next(reads) % 16 or shell("run", rewrite))
        assert not (tmp_path / "copy.img").exists()
        client("snapshot", "run", tmp_path / "copy.img").check()
    assert (tmp_path / "copy.img").read_bytes() == disk.read_bytes()


def test_a_client_that_stalls_or_dies_holds_nothing_up(image, tmp_path):
    copy = tmp_path / "copy.img"
    with named("run", image):
        with sockets.request("run", "snapshot", TIMEOUT) as stalled:
            stalled.recv(100, socket.MSG_WAITALL)
            shell("run", "echo first > /note; sync")
            assert "another snapshot" in failure(client("snapshot", "run", copy))
        shell("run", "echo second > /note; sync; mount -o remount,ro /")
        client("snapshot", "run", copy).check()
    assert read_file(copy, "/note") == b"second\n"
    assert copy.stat().st_blocks <= image.stat().st_blocks * 1.1


def test_a_run_that_ends_leaves_no_copy(image, tmp_path):
    with named("run", image) as run, pytest.raises(Error, match="before its snapshot was complete"):
        take_slowly(tmp_path / "copy.img", run.popen.kill)
    assert not (tmp_path / "copy.img").exists()


def test_which_disk_is_copied(image, tmp_path):
    disks = {name: create_image(tmp_path / name, files={"/name": name.encode()}) for name in "abc"}
    options = ["--read-only", f"--disk={disks['a']},at=/a", f"--disk={disks['b']},at=/b c,ro"]
    options.append(f"--disk=uring:{disks['c']},at=/c")
    copy = tmp_path / "copy.img"
    with named("run", image, options=options):
        for words, cause in (
            ((), "several disks; pass --at"),
            (("--at", "/d"), "no disk at /d"),
            (("--at", "/c"), "stop the run to copy it"),
        ):
            assert cause in failure(client("snapshot", "run", copy, *words))
        client("snapshot", "run", copy, "--at", "//b c/").check()
        assert copy.read_bytes() == disks["b"].read_bytes()
        assert "exists already" in failure(client("snapshot", "run", disks["a"], "--at", "/a"))
    assert "no run called run" in failure(client("snapshot", "run", tmp_path / "other.img"))
