# SPDX-License-Identifier: GPL-2.0
"""dm-verity over the hash trees that stock veritysetup makes."""

import os
import random

import pytest
from rkt_io.host import Error, run_tool
from rkt_io.images.protection.verity import append_tree, find_tree, read_root_hash
from support import program
from support.image import MIB, copy_image, create_image
from support.launching import assert_one_line, assert_refused, commands, digest
from support.luks import encrypt_image
from support.runtime import Enclave, run_enclave

DATA = random.Random(1).randbytes(1 << 16)
SMALL_BLOCKS = ("--data-block-size=512", "--hash-block-size=512")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    programs = ["busybox", program("commands", "musl")]
    files = {"/data": DATA, "/other": b"intact\n"}
    return create_image(tmp_path_factory.mktemp("verity") / "plain.img", programs, files, MIB)


@pytest.fixture(scope="module")
def original(plain):
    image = copy_image(plain, plain.with_name("verified.img"))
    return image, append_tree(image)


@pytest.fixture
def image(original, tmp_path):
    return copy_image(original[0], tmp_path / "disk.img")


@pytest.fixture
def tree(original):
    return original[1]


def overwrite(image, offset, content):
    with image.open("r+b") as file:
        os.pwrite(file.fileno(), content, offset)


def test_image_is_read_only_unless_ephemeral(image, tree):
    before, options = digest(image), ["--verity", tree.root_hash]
    lines = ("cat /other", "touch /tmp/new", "touch /new", "cat /sys/block/dm-0/ro")
    assert commands(image, *lines, options=options) == "intact\nfailed: touch /new\n1\n"
    assert commands(image, *lines, options=[*options, "--ephemeral"]) == "intact\n1\n"
    assert digest(image) == before and find_tree(image) == tree


def test_run_without_the_hash_does_not_write(image):
    assert_refused(image, "has a hash tree", "--verity HASH")


def test_forged_block_is_an_io_error(image, tree):
    overwrite(image, image.read_bytes().index(DATA[8192:8224]), b"forged")
    assert b"forged" in run_enclave(image, "cat", "/data", options=["--read-only"]).stdout_bytes
    result = run_enclave(image, "cat", "/data", "/other", options=["--verity", tree.root_hash])
    assert result.status == 1 and "Input/output error" in result.stderr
    assert result.stdout_bytes.endswith(b"intact\n")
    assert DATA[:8192].startswith(result.stdout_bytes.removesuffix(b"intact\n"))


def test_block_that_changes_after_it_was_verified(image, tree):
    script = "md5sum /data && echo 3 >/proc/sys/vm/drop_caches && echo ready; read _; cat /data"
    with Enclave(image, "sh", "-c", script, options=["--verity", tree.root_hash]) as enclave:
        enclave.wait_for("ready")
        overwrite(image, image.read_bytes().index(DATA[:32]), b"forged")
        result = enclave.wait(stdin=b"\n")
    assert "Input/output error" in result.stderr and "forged" not in result.stdout


def test_forged_image_with_its_own_tree(plain, tree, tmp_path):
    forged = copy_image(plain, tmp_path / "forged.img")
    overwrite(forged, forged.read_bytes().index(DATA[:32]), b"forged")
    append_tree(forged)
    assert_refused(forged, "does not match its root hash", options=["--verity", tree.root_hash])


@pytest.mark.parametrize(
    ("at", "content", "cause"),
    [
        (0, b"x", "found no hash tree"),
        (12, b"\0", "format 1"),
        (32, b"sha256 00 - 1 ignore_corruption", "not SHA-256"),
        (88, b"another salt", "does not match its root hash"),
    ],
)
def test_forged_superblock(image, tree, at, content, cause):
    overwrite(image, tree.offset + at, content)
    assert_refused(image, image, cause, options=["--verity", tree.root_hash])


@pytest.mark.parametrize("options", [("--salt=-", "--hash-block-size=1024")])
def test_other_trees_as_further_disks(plain, tmp_path, options):
    disk = copy_image(plain, tmp_path / "disk.img")
    tree = append_tree(disk, *options)
    options = ["--read-only", "--disk", f"{disk},at=/mnt,verity={tree.root_hash.upper()}"]
    lines = ("cat /mnt/other", "touch /mnt/new")
    assert commands(plain, *lines, options=options) == "intact\nfailed: touch /mnt/new\n"


def test_tree_is_found_behind_luks(plain, key_file, tmp_path):
    image = encrypt_image(plain, tmp_path / "disk.img", key_file)
    options = ["--verity", append_tree(image).root_hash, "--key-file", key_file]
    assert commands(image, "cat /other", options=options) == "intact\n"
    assert_refused(image, "has a hash tree", options=options[2:])
    overwrite(image, 8192, b"forged")
    assert_refused(image, "header cannot be read", options=options)


def test_layout_of_sgx_lkl_disk(plain, key_file, tmp_path):
    """LUKS1 below blocks of 512 bytes, spare room at the end, and two files beside the image."""
    image = encrypt_image(plain, tmp_path / "disk.img", key_file, version=1)
    tree = append_tree(image, *SMALL_BLOCKS)
    os.truncate(image, tree.offset * 11 // 10 // MIB * MIB + 2 * MIB)
    (hash_file := tmp_path / "disk.img.roothash").write_text(f"{tree.root_hash}\n")
    options = ["--verity", hash_file, "--key-file", key_file]
    assert_refused(image, "--verity-offset", options=options)
    offset = ["--verity-offset", str(tree.offset)]
    assert commands(image, "cat /other", options=options + offset) == "intact\n"
    (tmp_path / "disk.img.hashoffset").write_text(f"{tree.offset}\n")
    assert commands(image, "cat /other", options=options) == "intact\n"


HASH_FILES = {
    "mark": lambda text: f"\ufeff{text}\r\n".encode(),
    "typed": lambda text: f"# app 1.2\r\r\xa0{text.upper()} \t\n\n".encode(),
}


@pytest.mark.parametrize("save", HASH_FILES.values(), ids=HASH_FILES)
def test_files_as_editors_save_them(image, tree, tmp_path, save):
    (hash_file := tmp_path / "hash").write_bytes(save(tree.root_hash))
    (tmp_path / "disk.img.hashoffset").write_bytes(save(str(tree.offset)))
    assert commands(image, "cat /other", options=["--verity", hash_file]) == "intact\n"
    assert read_root_hash(str(hash_file)) == tree.root_hash


@pytest.mark.parametrize(
    ("text", "cause"),
    [("\n", "is empty"), ("{0}\n{0}\n", "several lines"), ("{0}0\n", "64 or 128"), ("\0", "UTF-8")],
)
def test_a_bad_hash_file_is_refused_with_the_cause(image, tree, tmp_path, text, cause):
    (hash_file := tmp_path / "hash").write_text(text.format(tree.root_hash))
    assert_refused(image, hash_file, cause, options=["--verity", hash_file])
    with pytest.raises(Error, match=cause):
        read_root_hash(str(hash_file))


def test_a_hash_file_in_utf16_is_refused(image, tree, tmp_path):
    (hash_file := tmp_path / "hash").write_text(f"{tree.root_hash}\r\n", "utf-16")
    assert_refused(image, hash_file, "UTF-8", options=["--verity", hash_file])
    with pytest.raises(Error, match="save it as UTF-8"):
        read_root_hash(str(hash_file))


def test_encrypted_image_on_a_larger_drive_is_not_written(plain, key_file, tmp_path):
    image = encrypt_image(plain, tmp_path / "disk.img", key_file)
    append_tree(image)
    os.truncate(image, 100 * MIB)
    assert_refused(image, "has a hash tree", options=["--key-file", key_file])


def test_xfs_with_a_tree_is_not_written(plain, tmp_path):
    (disk := tmp_path / "xfs.img").touch()
    os.truncate(disk, 300 * MIB)
    run_tool("mkfs.xfs", "-q", "-s", "size=4096", disk)
    tree = append_tree(disk)
    os.truncate(disk, 320 * MIB)
    options = ["--read-only", "--disk", f"{disk},at=/mnt"]
    assert_refused(plain, "has a hash tree", options=options)
    options[-1] += f",verity={tree.root_hash}"
    assert commands(plain, "stat -f -c %T /mnt", options=options) == "xfs\n"
    assert find_tree(disk) == tree


def test_mistakes(image, tree):
    verity = ["--verity", tree.root_hash]
    for options, cause in (
        (["--verity", tree.root_hash[1:]], "64 or 128 hexadecimal digits"),
        (["--verity-offset", "4096"], "add --verity"),
        (["--disk", f"{image},at=/mnt,verity-offset=4096"], "add verity="),
        (["--disk", f"{image},at=/mnt,verity="], "hexadecimal digits"),
        ([*verity, "--verity-offset", "4097"], "multiple of 512"),
        ([*verity, "--verity-offset", "4096"], "no verity superblock at offset 4096"),
    ):
        assert_one_line(run_enclave(image, "true", options=options), cause)
    os.truncate(image, image.stat().st_size - 4096)
    assert_refused(image, "truncated", options=verity)
