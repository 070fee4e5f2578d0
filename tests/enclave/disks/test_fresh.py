# SPDX-License-Identifier: GPL-2.0
"""File systems on a fresh disk. tests/lkl/block/fresh/ has the disk alone."""

import random
import signal

import pytest
from rkt_io.host import run_tool
from support.fresh_format import BLOCK, FreshDisk, flip
from support.image import MIB, check_image, copy_image, create_image, read_file
from support.launching import assert_refused, digest
from support.luks import decrypt_image, generate_key, make_fresh_image
from support.luks_header import edit_header
from support.runtime import Enclave, run_enclave

DATA = random.Random(1).randbytes(4 * BLOCK)
ALTERED = "was altered or damaged on the host"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    image = tmp_path_factory.mktemp("fresh") / "plain.img"
    return create_image(image, ["busybox"], {"/data": DATA}, 16 * MIB)


@pytest.fixture(scope="module")
def key(plain):
    return generate_key(plain.with_name("key"))


@pytest.fixture(scope="module")
def original(plain, key):
    return make_fresh_image(plain, plain.with_name("original.img"), key)


@pytest.fixture
def image(original, tmp_path):
    return copy_image(original, tmp_path / "disk.img")


def shell(image, key, script, *options):
    return run_enclave(image, "sh", "-ec", script, options=["--key-file", key, *options])


def opened(image, key):
    check_image(plain := decrypt_image(image, image.with_name("open.img"), key))
    return plain


def test_a_second_reader_finds_what_was_written(image, key, driver):
    result = shell(f"{driver}{image}", key, "cp /data /copy; echo plain-marker > /file").check()
    assert not result.stderr
    assert b"plain-marker" not in image.read_bytes()
    assert read_file(opened(image, key), "/copy") == DATA


@pytest.mark.parametrize("mode", ["--read-only", "--ephemeral"])
def test_image_can_be_left_as_it_is(image, key, mode):
    before = digest(image)
    assert shell(image, key, "cp /data /tmp; cat /tmp/data", mode).check().stdout_bytes == DATA
    assert digest(image) == before


def test_forged_file_fails_the_run_whatever_the_program_says(image, key):
    state = FreshDisk(image, key)
    flip(image, state.place(0, state.find(DATA[BLOCK : 2 * BLOCK])))
    result = shell(image, key, "cat /data || true")
    assert result.status == 125 and DATA[:BLOCK].startswith(result.stdout_bytes)
    assert "Input/output error" in result.stderr and f"{image} {ALTERED}" in result.stderr


@pytest.mark.parametrize("level", [0, 1])
def test_forged_superblock_of_the_file_system(image, key, level):
    flip(image, FreshDisk(image, key).place(level, 0))
    assert_refused(image, ALTERED, options=["--key-file", key])


def test_header_that_calls_it_xts_destroys_nothing(image, key):
    def rename(header):
        header["segments"]["0"]["encryption"] = "aes-xts-plain64"
        del header["segments"]["0"]["integrity"]

    edit_header(image, rename)
    assert_refused(image, "ext4", options=["--key-file", key])


def test_a_full_disk_can_be_overwritten_and_emptied(image, key):
    script = """
        ! cat /dev/urandom > /large
        for round in 1 2 3; do
            dd if=/dev/urandom of=/large bs=1M count=16 conv=notrunc,fsync status=none
        done
        dd if=/data of=/large conv=notrunc,fsync status=none
    """
    assert "No space left" in shell(image, key, script).check().stderr
    assert read_file(opened(image, key), "/large").startswith(DATA)
    full = image.stat().st_blocks * 512
    shell(image, key, "rm /large").check()
    opened(image, key)
    assert image.stat().st_blocks * 512 < full - 30 * MIB


def test_xfs_through_a_kill(plain, key, tmp_path):
    with (empty := tmp_path / "empty.img").open("wb") as file:
        file.truncate(300 * MIB)
    run_tool("mkfs.xfs", "-q", "-s", "size=4096", empty)
    disk = make_fresh_image(empty, tmp_path / "xfs.img", key)
    options = ["--read-only", "--cpus=2", "--disk", f"{disk},at=/root,key-file={key}"]
    script = """cp -a /bin /data /root; sync; echo ready
        while :; do cp -a /bin /root/more; sync; echo round; rm -r /root/more; done"""
    with Enclave(plain, "sh", "-ec", script, options=options) as enclave:
        enclave.wait_for("round\nround\n")
        enclave.send_signal(signal.SIGKILL)
        enclave.wait()
    script = "stat -f -c %T /root; cmp /data /root/data; cmp /bin/busybox /root/bin/busybox"
    assert run_enclave(plain, "sh", "-ec", script, options=options).check().stdout == "xfs\n"
    run_tool("xfs_repair", "-n", "-f", decrypt_image(disk, tmp_path / "open.img", key))


def test_locked_disk_is_given_as_it_is_stored(plain, image):
    options = ["--read-only", "--disk", f"{image},at=/dev/sealed,raw,locked"]
    assert run_enclave(plain, "head", "-c4", "/dev/sealed", options=options).stdout == "LUKS"
    assert_refused(plain, "locked is for a raw disk", options=["--disk", f"{image},at=/a,locked"])
