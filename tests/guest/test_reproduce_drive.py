# SPDX-License-Identifier: GPL-2.0
"""How reproduce.py passes a real drive between native Linux and the enclave."""

import zipfile

import pytest
from support.guest_devices import DRIVE
from support.image import MIB, create_image
from support.luks import encrypt_image
from support.runtime import REPOSITORY

MODULES = "crc32c_generic ext4 dm_crypt ecb xts"
PRELUDE = f"""
import os, pty, subprocess
from pathlib import Path
from papers.drive import Drive
address, key = "{DRIVE.address}", Path("/key")
"""
TAKE_TURNS = """
drive = Drive(address, address)
drive.hold(Path("/disk.img"))
with drive.mounted(key) as folder:
    (folder / "log").write_text("native\\n")
enclave = ["rkt-io-run", "--sgx", "emulated", "--key-file", key, f"pci:{address}"]
subprocess.run([*enclave, "sh", "-c", "echo enclave >>/log"], check=True)
with drive.mounted(key) as folder:
    print((folder / "log").read_text(), end="", flush=True)
    Drive(address, address)
"""
ANSWER = """
keyboard, terminal = pty.openpty()
os.dup2(terminal, 0)
os.write(keyboard, b"{}\\n")
Drive(address, "")
"""


@pytest.fixture
def python(guest, tmp_path):
    with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
        for name in ("tools/rkt_io", "tests/support", "benchmarks/papers"):
            package = REPOSITORY / name
            for path in package.rglob("*.py"):
                archive.write(path, path.relative_to(package.parent))
        archive.write(REPOSITORY / "benchmarks/fairness.py", "fairness.py")
    variables = ("PYTHONPATH=" + guest.put("/code.zip", tmp_path / "code.zip"), "DM_DISABLE_UDEV=1")
    return lambda script: guest.run("env", *variables, "python3", "-c", PRELUDE + script)


def test_both_sides_use_one_file_system(guest, python, tmp_path, key_file):
    plain = create_image(tmp_path / "plain.img", ["busybox"], free_size=MIB)
    guest.put("/disk.img", encrypt_image(plain, tmp_path / "disk.img", key_file))
    guest.put("/key", key_file)
    guest.sh(f"for name in {MODULES}; do /busybox/modprobe $name; done; mkdir -p /run/cryptsetup")
    result = python(TAKE_TURNS)
    assert "native\nenclave\n" in result.stdout, result.stderr
    assert "is it mounted?" in result.stderr
    guest.sh("rm /disk.img")


def test_only_its_name_confirms_a_drive(guest, python):
    assert "ALL DATA" in python(ANSWER.format(guest.block_device(DRIVE))).check().stdout
    result = python(ANSWER.format("yes"))
    assert result.status and f"add --erase {DRIVE.address}" in result.stderr
