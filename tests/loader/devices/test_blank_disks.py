# SPDX-License-Identifier: GPL-2.0
"""create=SIZE in --disk makes a blank file if there is none."""

import shutil

import pytest
from support import ADDRESS_OPTIONS
from support.image import MIB, copy_image
from support.launching import assert_one_line
from support.ordinary_user import DROP_PRIVILEGES, open_folder
from support.process import run
from support.runtime import BUILD, SGX_MODE, run_enclave

SIZE_OF_DISK = ("wc", "-c", "/dev/blank")


def blank(path):
    return ("--disk", f"{path},at=/dev/blank,raw,create=3M")


@pytest.mark.parametrize(("before", "after"), [(None, 3 * MIB), (0, 3 * MIB), (MIB, MIB)])
def test_only_a_missing_or_empty_file_is_sized(image, tmp_path, before, after):
    disk = tmp_path / "blank.img"
    if before is not None:
        disk.write_bytes(b"x" * before)
    result = run_enclave(image, *SIZE_OF_DISK, options=blank(disk)).check()
    assert int(result.stdout.split()[0]) == after
    assert disk.read_bytes() == (b"x" * before if before else bytes(after))


def test_it_is_there_before_zero_copy_asks_for_keys(cable, image, tmp_path):
    options = ["--net", "xdp:veth0,zero-copy", *ADDRESS_OPTIONS, *blank(tmp_path / "blank.img")]
    result = run_enclave(image, "true", options=options, namespace=cable)
    assert_one_line(result, "its driver has no zero-copy")


def test_folder_may_be_written_to_but_not_read(base_image):
    with open_folder() as folder:
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, folder / part)
        copy_image(base_image, folder / "disk.img").chmod(0o666)
        (drop := folder / "drop").mkdir()
        drop.chmod(0o333)
        loader = ("bin/rkt-io-run", "--sgx", SGX_MODE, *blank("drop/blank.img"), "disk.img")
        result = run(*DROP_PRIVILEGES, "env", f"HOME={folder}", *loader, *SIZE_OF_DISK, cwd=folder)
        assert int(result.check().stdout.split()[0]) == 3 * MIB
