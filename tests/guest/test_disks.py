# SPDX-License-Identifier: GPL-2.0
"""SPDK on QEMU's NVMe drives, without privilege. QEMU's trace says what they were asked."""

import json
import random
import re
from collections import Counter

import pytest
from rkt_io.host import Error
from support.guest_devices import (
    DRIVE,
    DRIVE_4K,
    FAULTY_DRIVE,
    MACHINE,
    SMALL_DRIVE,
    UNREADABLE,
    UNWRITABLE,
)
from support.image import MIB, check_image, create_image, read_file
from support.luks import FAST_KDF, decrypt_image, encrypt_image, generate_key, make_fresh_image

KEY = "/home/alice/disk.key"
FIO = ("fio", "--thread", "--verify=crc32c", "--verify_fatal=1", "--verify_state_save=0")
JOB = ("--name=job", "--rw=randwrite", "--bsrange=4k-256k", "--size=4m", "--direct=1")
QUEUED = ("--ioengine=libaio", "--iodepth=16", "--output-format=json")
# The dd of busybox lacks flags, and its shell copies itself for each command.
SHELL = ("dd", "busybox", "dash")
DATA = random.Random(1).randbytes(MIB)
# Beyond the end of every file system here.
RAW = 192 * MIB


def pci(drive, *settings):
    return ",".join((f"pci:{drive.address}", *settings))


def events(trace):
    return Counter(line.split()[0].rpartition(":")[2] for line in trace)


def raw_bytes(guest, drive, offset, size, namespace=1):
    with guest.drive_file(drive, namespace).open("rb") as file:
        file.seek(offset)
        return file.read(size)


def check_fio(output, jobs=1):
    done = json.loads(output)["jobs"]
    assert [(job["error"], job["read"]["io_bytes"]) for job in done] == [(0, 4 * MIB)] * jobs


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("disks")


@pytest.fixture(scope="module")
def key(folder):
    return generate_key(folder / "key")


@pytest.fixture(scope="module")
def shell_image(folder):
    return create_image(folder / "shell.img", SHELL, {"/data.bin": DATA}, free_size=8 * MIB)


@pytest.fixture(scope="module")
def fio_image(folder):
    return create_image(folder / "fio.img", [*SHELL, "fio"], free_size=16 * MIB)


@pytest.fixture(scope="module")
def encrypted_image(folder, fio_image, key):
    return encrypt_image(fio_image, folder / "encrypted.img", key)


def prepare(guest, key):
    addresses = " ".join(drive.address for drive in MACHINE.drives)
    line = f"alice {addresses} memory=64M{'' if guest.machine.iommu else ' no-iommu'}\n"
    guest.put("/etc/rkt-io/devices.allow", line.encode())
    guest.put(KEY, key, user="alice", mode=0o600)
    return guest


@pytest.fixture
def lab(guest, key):
    return prepare(guest, key)


@pytest.fixture
def kernel_mount(lab):
    """Runs a script in the file system of an encrypted drive, as the guest's kernel opens it."""
    lab.sh("/busybox/modprobe -a crc32c_generic ext4 ecb xts dm_crypt")

    def run(drive, script, *arguments, first=":"):
        return lab.sh(
            f"""
            export DM_DISABLE_UDEV=1
            drive=$1 key=$2 && shift 2
            open() {{ cryptsetup open --key-file "$key" "$drive" lab; }}
            trap 'cd /; umount /mnt || :; cryptsetup close lab' EXIT
            {first}
            [ -e /dev/mapper/lab ] || open
            mount -t ext4 /dev/mapper/lab /mnt
            cd /mnt
            {script}
            """,
            *(lab.block_device(drive), KEY, *arguments),
        )

    return run


@pytest.mark.parametrize(
    "drive",
    [pytest.param(DRIVE, id="512", marks=pytest.mark.short), pytest.param(DRIVE_4K, id="4096")],
)
def test_fio_verifies_and_so_does_the_guest_kernel(lab, kernel_mount, encrypted_image, drive):
    lab.load(drive, encrypted_image)
    with lab.trace("pci_nvme_map_prp", "pci_nvme_map_sgl", "pci_nvme_ub_*") as trace:
        result = lab.run_enclave(
            *(pci(drive), *FIO, *JOB, *QUEUED, "--numjobs=2"),
            options=("--cpus", "2", "--key-file", KEY),
        ).check()

    check_fio(result.stdout, jobs=2)
    assert result.stats["disks"][0]["cipher_driver"].startswith("xts-aes-")
    assert set(events(trace)) == {"pci_nvme_map_prp"}
    assert any(re.search(r"num_prps ([4-9]|\d\d)", line) for line in trace)
    check_fio(kernel_mount(drive, '"$@"', *FIO, *JOB, *QUEUED, "--numjobs=2", "--verify_only"), 2)


@pytest.mark.parametrize("drive", [DRIVE, DRIVE_4K], ids=["512", "4096"])
def test_fio_verifies_on_a_fresh_disk(lab, fio_image, key, tmp_path, drive):
    lab.load(drive, make_fresh_image(fio_image, tmp_path / "fresh.img", key))
    job, options = (*FIO, *JOB, *QUEUED, "--numjobs=2"), ("--cpus", "2", "--key-file", KEY)
    for phase in ("--fsync=10", "--verify_only"):
        check_fio(lab.run_enclave(pci(drive), *job, phase, options=options).check().stdout, jobs=2)
    check_image(decrypt_image(lab.drive_file(drive), tmp_path / "plain.img", key))


@pytest.mark.parametrize(("drive", "sector"), [(DRIVE, 512), (DRIVE_4K, 4096)], ids=["512", "4096"])
def test_we_read_what_the_guest_kernel_formatted_and_wrote(
    lab, kernel_mount, fio_image, drive, sector
):
    lab.load(DRIVE_4K if drive == DRIVE else DRIVE, fio_image)
    lab.load(drive, None)
    kernel_mount(
        *(drive, '"$@"', *FIO, *JOB, *QUEUED, "--do_verify=0"),
        first=f"""
            cryptsetup luksFormat -q {" ".join(FAST_KDF)} --sector-size {sector} "$drive" "$key"
            open
            mke2fs -q -t ext4 -b 4096 -O extent /dev/mapper/lab 16M
            """,
    )
    result = lab.run_enclave(
        *(pci(DRIVE_4K if drive == DRIVE else DRIVE), *FIO, *JOB, *QUEUED, "--verify_only"),
        options=("--disk", pci(drive, "at=/data", f"key-file={KEY}"), "-w", "/data"),
    )
    check_fio(result.check().stdout)


def test_fio_verifies_without_an_iommu(guest_without_iommu, key, encrypted_image):
    guest = prepare(guest_without_iommu, key)
    guest.load(DRIVE, encrypted_image)
    result = guest.run_enclave(pci(DRIVE, "prp"), *FIO, *JOB, *QUEUED, options=("--key-file", KEY))
    check_fio(result.check().stdout)


def test_namespaces_are_disks_that_share_a_small_controller(lab, fio_image, shell_image):
    lab.load(SMALL_DRIVE, fio_image, 2)
    lab.load(SMALL_DRIVE, shell_image, 5)
    result = lab.run_enclave(
        *(
            pci(SMALL_DRIVE),
            "dash",
            "-ec",
            'cat /sys/block/nvme*/queue/hw_sector_size >/sizes; "$@"',
        ),
        *("sh", *FIO, *JOB, *QUEUED, "--numjobs=2", "--directory=/root:/five"),
        options=("--cpus", "2", "--disk", pci(SMALL_DRIVE, "ns=5", "at=/five")),
    )

    check_fio(result.check().stdout, jobs=2)
    first, fifth = (lab.drive_file(SMALL_DRIVE, namespace) for namespace in (2, 5))
    assert read_file(first, "/sizes") == b"512\n4096\n"
    assert len(read_file(first, "/root/job.0.0")) == len(read_file(fifth, "/job.1.0")) == 4 * MIB
    check_image(first)
    check_image(fifth)


@pytest.mark.parametrize(
    ("namespace", "words"),
    [(4, "no such namespace"), (3, "without metadata"), (2, "the same namespace")],
)
def test_an_unusable_namespace_is_refused(lab, namespace, words):
    disk = pci(SMALL_DRIVE, f"ns={namespace}", "at=/data")
    result = lab.run_enclave(pci(SMALL_DRIVE), "true", options=("--disk", disk))
    assert result.status == 125
    assert "disk 1" in result.stderr and words in result.stderr


@pytest.mark.parametrize("setting", ["ns=0", "ns=33", "ns=", "ns=1x", "sgl", ""])
def test_a_bad_setting_is_refused(lab, setting):
    result = lab.run_enclave(pci(DRIVE, setting), "true")
    assert result.status == 125
    assert "expected pci:ADDRESS[,ns=N]" in result.stderr


def test_a_read_only_drive_is_not_written(lab, shell_image):
    lab.load(DRIVE, shell_image)
    with lab.trace("pci_nvme_write", "pci_nvme_dsm", "pci_nvme_read") as trace:
        result = lab.run_enclave(
            *(pci(DRIVE), "dash", "-c", "blockdev --setrw $0; dd if=/data.bin of=$0 conv=fsync"),
            "/dev/nvme0n1",
            options=("--read-only",),
        )
    assert result.status == 1
    assert set(events(trace)) == {"pci_nvme_read"}


@pytest.mark.parametrize("drive", [DRIVE, DRIVE_4K], ids=["512", "4096"])
def test_flush_fua_discard_and_shutdown(lab, shell_image, drive):
    lab.load(drive, shell_image)
    write = "dd if=/data.bin bs=64k status=none conv=notrunc"
    steps = {
        "flush": f"{write} of=/dev/nvme0n1 oflag=direct,seek_bytes seek={RAW} conv=fdatasync",
        "fua": f"{write} of=/data.bin iflag=direct oflag=direct,dsync",
        "discard": "rm /data.bin; sync; fstrim /",
    }
    script = "cat /sys/block/nvme0n1/queue/write_cache /sys/block/nvme0n1/queue/fua; sync"
    script += "".join(
        f"; echo before {name}; read x; {step}; echo after {name}" for name, step in steps.items()
    )
    seen = {}
    with lab.start_enclave(pci(drive), "dash", "-ec", f"{script}; read x") as enclave:
        for name in steps:
            enclave.wait_for(f"before {name}")
            with lab.trace("pci_nvme_write", "pci_nvme_flush_ns", "pci_nvme_dsm_deallocate") as log:
                enclave.write(b"\n")
                enclave.wait_for(f"after {name}")
            seen[name] = log
        # The guest's kernel takes the drive back afterwards, and starts it.
        with lab.trace("pci_nvme_del_sq", "pci_nvme_mmio_shutdown_set") as ending:
            result = enclave.wait(stdin=b"\n").check()

    assert result.stdout.startswith("write back\n1\n")
    assert list(events(seen["flush"][-2:])) == ["pci_nvme_write", "pci_nvme_flush_ns"]
    # QEMU does not trace FUA. Without it, each of these synchronous writes would take a flush.
    assert events(seen["fua"])["pci_nvme_write"] >= 16 > events(seen["fua"])["pci_nvme_flush_ns"]
    assert events(seen["discard"])["pci_nvme_dsm_deallocate"] > 0
    assert DATA[:4096] not in raw_bytes(lab, drive, 0, shell_image.stat().st_size)
    assert raw_bytes(lab, drive, RAW, MIB) == DATA
    assert list(events(ending)) == ["pci_nvme_del_sq", "pci_nvme_mmio_shutdown_set"]
    check_image(lab.drive_file(drive))


def test_a_drive_gets_neither_write_zeroes_nor_sgls(lab, shell_image):
    """QEMU's offers both, as do real ones that get them wrong."""
    lab.load(DRIVE, shell_image)
    script = "fstrim /; cat /sys/block/nvme0n1/queue/write_zeroes_max_bytes"
    with lab.trace("pci_nvme_map_sgl", "pci_nvme_dsm_deallocate") as trace:
        result = lab.run_enclave(pci(DRIVE), "dash", "-ec", script).check()
    assert (result.stdout, set(events(trace))) == ("0\n", {"pci_nvme_dsm_deallocate"})


def test_errors_reach_the_program_and_the_drive_goes_on(lab, shell_image):
    lab.load(FAULTY_DRIVE, shell_image)
    script = f"""
        exec 2>&1
        try() {{ dd bs=4096 count=1 status=none "$@" && echo fine; }}
        try if=$0 of=/dev/null iflag=direct skip={UNREADABLE // 4096}
        try if=$0 of=/dev/null iflag=direct skip={UNREADABLE // 4096 + 1}
        try if=/dev/zero of=$0 oflag=direct seek={UNWRITABLE // 4096}
        try if=/dev/zero of=$0 oflag=direct seek={UNWRITABLE // 4096 + 1}
        cp /data.bin /copy
        """
    lines = lab.run_enclave(pci(FAULTY_DRIVE), "dash", "-c", script, "/dev/nvme0n1").check().stdout
    outcomes = [line.rpartition(": ")[2] for line in lines.splitlines()]
    # ENODATA is what Linux makes of an error of the medium.
    assert outcomes == ["No data available", "fine"] * 2
    assert read_file(lab.drive_file(FAULTY_DRIVE), "/copy") == DATA


def test_a_flush_that_fails_is_not_taken_for_success(lab, shell_image):
    lab.load(FAULTY_DRIVE, shell_image, 1)
    lab.load(FAULTY_DRIVE, shell_image, 2)
    result = lab.run_enclave(
        *(pci(FAULTY_DRIVE), "dd", "if=/data.bin", "of=/data/copy", "bs=64k", "conv=fsync"),
        options=("--disk", pci(FAULTY_DRIVE, "ns=2", "at=/data")),
    )
    assert result.status == 1
    assert "Input/output error" in result.stderr


@pytest.fixture
def throttle(lab):
    """Limits DRIVE to so many bytes a second, where 0 is no limit."""

    def limit(bps):
        others = dict.fromkeys(("bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)
        lab.qmp("block_set_io_throttle", id=DRIVE.backend(), bps=bps, **others)

    yield limit
    if lab.alive:
        limit(0)


def start_copy(lab, image, timeout_ms):
    """At a line of input, the program copies a file to DRIVE."""
    lab.load(DRIVE_4K, image)
    lab.load(DRIVE, image)
    script = f"""
        echo {timeout_ms} >/sys/block/nvme1n1/queue/io_timeout
        sync; echo ready; read x
        dd if=/data.bin of=/data/copy bs=64k oflag=direct conv=fsync status=none
        echo copied
        cp /data/copy /data/second
        """
    options = ("--cpus", "2", "--disk", pci(DRIVE, "at=/data"))
    enclave = lab.start_enclave(pci(DRIVE_4K), "dash", "-ec", script, options=options)
    enclave.wait_for("ready")
    return enclave


def check_copies(lab, enclave):
    enclave.wait().check()
    check_image(lab.drive_file(DRIVE))
    assert read_file(lab.drive_file(DRIVE), "/copy") == DATA
    assert read_file(lab.drive_file(DRIVE), "/second") == DATA


def test_a_drive_that_stalls_is_reset_and_goes_on(lab, shell_image, throttle):
    with start_copy(lab, shell_image, 4000) as enclave:
        throttle(1)
        with lab.trace("pci_nvme_mmio_stopped", "pci_nvme_create_sq") as trace:
            enclave.write(b"\n")
            lab.wait_for_trace("pci_nvme_create_sq")
        throttle(0)
        assert next(iter(events(trace))) == "pci_nvme_mmio_stopped"
        check_copies(lab, enclave)


def test_a_drive_that_stays_silent_ends_the_run(lab, shell_image, throttle):
    with start_copy(lab, shell_image, 500) as enclave:
        throttle(1)
        with lab.trace("pci_nvme_create_sq") as trace:
            result = enclave.wait(stdin=b"\n")
    assert result.status == 125
    assert "disk 1 has not completed a command" in result.stderr
    # Three resets, of two queues each.
    assert len(trace) >= 6


def busy_share(guest, pid):
    """How much of one CPU a process uses over two seconds."""
    script = "show() { cat /proc/$1/stat /proc/uptime; }; sleep 0.5; show $1; sleep 2; show $1"
    lines = [line.split() for line in guest.sh(script, str(pid)).splitlines()]
    before, after = (int(fields[13]) + int(fields[14]) for fields in lines[::2])
    return (after - before) / 100 / (float(lines[3][0]) - float(lines[1][0]))


def test_no_cpu_spins_on_a_drive_that_is_idle_or_slow(lab, shell_image, throttle):
    with start_copy(lab, shell_image, 600000) as enclave:
        assert busy_share(lab, enclave.pid) < 0.3
        throttle(1)
        with lab.trace("pci_nvme_write"):
            enclave.write(b"\n")
            lab.wait_for_trace("pci_nvme_write")
        assert busy_share(lab, enclave.pid) < 0.5
        with pytest.raises(Error, match="no 'copied'"):
            enclave.wait_for("copied", timeout=0.2)
        throttle(0)
        check_copies(lab, enclave)
