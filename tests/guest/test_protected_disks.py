# SPDX-License-Identifier: GPL-2.0
"""Protected images between rkt-io on the host and stock cryptsetup and veritysetup in the guest."""

import os
import random

import pytest
from rkt_io.images.protection.verity import find_tree
from support.guest_devices import DRIVE
from support.image import MIB, create_image
from support.process import run
from support.runtime import BUILD, run_enclave

DATA = random.Random(1).randbytes(1 << 16)
MODULES = "ext4 dm_crypt dm_integrity dm_verity loop ecb xts authenc aegis128"
PREPARE = f"""for module in crc32c_generic {MODULES}; do /busybox/modprobe $module; done
mkdir -p /mnt /run/cryptsetup
export DM_DISABLE_UDEV=1
"""


def create(tmp_path, *options):
    (data := tmp_path / "data").write_bytes(DATA)
    image = tmp_path / "disk.img"
    command = ("image", "create", image, "--program", "busybox", "--copy", f"{data}:/data")
    return image, run(BUILD / "bin/rkt-io", *command, "--size", "40M", *options).check().stdout


def on_drive(guest, image, script, *arguments):
    """Runs the script with the image as $1, and copies the drive back."""
    device = guest.block_device(DRIVE)
    guest.load(DRIVE, image)
    size = image.stat().st_size
    attach = f'blockdev --flushbufs "$1"; loop=$(losetup -f --show --sizelimit {size} "$1"); shift'
    wrapped = (
        f'{PREPARE}\n{attach}; set -- $loop "$@"\n{script}\nsync $loop; losetup -d $loop; sync'
    )
    output = guest.sh(wrapped, device, *arguments)
    with guest.drive_file(DRIVE).open("rb") as file:
        image.write_bytes(file.read(size))
    return output


def test_cryptsetup_shares_an_integrity_image_with_the_enclave(guest, tmp_path, key_file):
    image, _ = create(tmp_path, "--encrypt", "--integrity", "--key-file", key_file)
    options = ["--key-file", key_file]
    run_enclave(image, "sh", "-c", "echo from-enclave >/first", options=options).check()
    script = """cryptsetup open --key-file "$2" "$1" disk
        dd if=/dev/mapper/disk of=/dev/null bs=1M status=none
        e2fsck -fn /dev/mapper/disk >&2
        mount /dev/mapper/disk /mnt; cat /mnt/first; echo from-guest >/mnt/second; umount /mnt
        cryptsetup close disk"""
    assert on_drive(guest, image, script, guest.put("/key", key_file)) == "from-enclave\n"
    result = run_enclave(image, "cat", "/second", "/data", options=options).check()
    assert result.stdout_bytes == b"from-guest\n" + DATA


@pytest.mark.parametrize("cipher", ["aes-xts-plain64", "aes-xts-random"])
def test_enclave_opens_the_integrity_image_of_cryptsetup(guest, tmp_path, key_file, cipher):
    """The first is also what sgx-lkl-disk makes."""
    plain = create_image(tmp_path / "plain.img", ["busybox"], {"/data": DATA}, MIB)
    (image := tmp_path / "disk.img").touch()
    os.truncate(image, plain.stat().st_size // MIB * MIB + 32 * MIB)
    script = f"""cryptsetup luksFormat -q --cipher {cipher} --integrity hmac-sha256 \
            --integrity-no-wipe --pbkdf pbkdf2 --pbkdf-force-iterations 1000 "$1" "$2"
        cryptsetup open --integrity-no-journal --key-file "$2" "$1" disk
        dd if="$3" of=/dev/mapper/disk bs=1M oflag=direct conv=fsync status=none
        cryptsetup close disk"""
    on_drive(guest, image, script, guest.put("/key", key_file), guest.put("/plain.img", plain))
    options = ["--key-file", key_file]
    run_enclave(image, "cp", "/data", "/copy", options=options).check()
    assert run_enclave(image, "cat", "/copy", options=options).check().stdout_bytes == DATA


def test_cryptsetup_manages_the_keys_of_a_fresh_disk_but_cannot_map_it(guest, tmp_path, key_file):
    image, other = tmp_path / "disk.img", tmp_path / "other"
    other.write_text("another key")
    command = ("image", "create", image, "--program=busybox", "--size=16M", "--encrypt")
    run(BUILD / "bin/rkt-io", *command, "--key-file", key_file).check()
    script = """cryptsetup open --test-passphrase --key-file "$2" "$1"
        cryptsetup open --key-file "$2" "$1" disk || echo refused
        cryptsetup reencrypt -q --key-file "$2" --cipher aes-xts-plain64 "$1" || echo refused
        cryptsetup luksAddKey --pbkdf pbkdf2 --pbkdf-force-iterations 1000 -d "$2" "$1" "$3"
        ls /dev/mapper"""
    keys = (guest.put("/key", key_file), guest.put("/other", other))
    assert on_drive(guest, image, script, *keys) == "refused\nrefused\ncontrol\n"
    run_enclave(image, "touch", "/file", options=["--key-file", other]).check()


def test_veritysetup_opens_a_verity_image(guest, tmp_path):
    image, root_hash = create(tmp_path, "--verity")
    script = """veritysetup open --hash-offset "$3" "$1" disk "$1" "$2"
        dd if=/dev/mapper/disk of=/dev/null bs=1M status=none
        mount -r /dev/mapper/disk /mnt; od -An -tx1 -N16 /mnt/data; umount /mnt
        veritysetup status disk; veritysetup close disk"""
    output = on_drive(guest, image, script, root_hash.strip(), str(find_tree(image).offset))
    assert DATA[:16].hex(" ") in output and "verified" in output
