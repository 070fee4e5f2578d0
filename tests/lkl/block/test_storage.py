# SPDX-License-Identifier: GPL-2.0
"""Disks, from a program in the enclave down to the host's file.

tests/unit/spdk/ tests the driver and the controller without a kernel.
"""

import json
import os
import random
import re
import resource
import select
import signal
from pathlib import Path

import pytest
from rkt_io.host import run_tool
from support import program
from support.image import MIB, check_image, copy_image, create_image, read_file
from support.luks import decrypt_image, encrypt_image, generate_key
from support.runtime import Enclave, run_enclave

VERIFY = ("--thread", "--verify=crc32c", "--verify_fatal=1", "--output-format=json")
MARKER = b"plaintext that the host must never see. "


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return generate_key(tmp_path_factory.mktemp("key") / "key")


@pytest.fixture(scope="module")
def images(tmp_path_factory, key):
    """By format. Never write to them."""
    folder = tmp_path_factory.mktemp("storage")
    programs = ["fio", "busybox", program("synced_write")]
    plain = create_image(folder / "plain.img", programs, free_size=48 * MIB)
    return {
        "plain": plain,
        "luks2": encrypt_image(plain, folder / "luks2.img", key),
        "luks1": encrypt_image(plain, folder / "luks1.img", key, version=1),
    }


def run_fio(image, options, *arguments):
    result = run_enclave(image, "fio", *VERIFY, *arguments, options=options).check()
    jobs = json.loads(result.stdout)["jobs"]
    for job in jobs:
        assert job["error"] == 0
        assert job["read"]["io_bytes"] == job["write"]["io_bytes"] > 0
    return result, jobs


def device_process(enclave):
    (child,) = Path(f"/proc/{enclave.pid}/task/{enclave.pid}/children").read_text().split()
    return int(child)


@pytest.mark.parametrize(
    ("kind", "engine", "cpus", "cache"),
    [
        ("plain", "psync", 1, "on"),
        ("plain", "libaio", 1, "off"),
        ("plain", "libaio", 4, "on"),
        ("luks2", "psync", 2, "off"),
        ("luks2", "libaio", 1, "on"),
        ("luks2", "libaio", 3, "off"),
        ("luks1", "libaio", 2, "on"),
    ],
)
def test_fio_verifies_direct_io(images, key, tmp_path, driver, kind, engine, cpus, cache):
    image = copy_image(images[kind], tmp_path / "disk.img")
    options = ["--cpus", str(cpus), "--host-cache", cache]
    options += [] if kind == "plain" else ["--key-file", key]
    result, jobs = run_fio(
        *(f"{driver}{image}", options, "--name=job", f"--numjobs={cpus}", f"--ioengine={engine}"),
        f"--iodepth={1 if engine == 'psync' else 32}",
        *("--direct=1", "--rw=randwrite", "--bsrange=4k-256k", "--size=8m"),
    )

    assert len(jobs) == cpus
    assert result.stats["disks"][0]["driver"] == ("uring" if driver else "spdk")
    assert result.stats["disks"][0]["writes"] >= 8 * MIB * cpus // (512 << 10)
    if kind == "plain":
        check_image(image)


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(("--bs=1m", "--iodepth=24", "--size=32m"), id="more than the bounce buffers"),
        pytest.param(("--bs=512", "--iodepth=512", "--size=2m"), id="more than the queue"),
    ],
)
def test_requests_wait_for_room(images, tmp_path, driver, arguments):
    image = copy_image(images["plain"], tmp_path / "disk.img")
    run_fio(
        *(f"{driver}{image}", ("--cpus", "2", "--host-cache", "off")),
        *("--name=job", "--ioengine=libaio"),
        *("--direct=1", "--rw=randwrite", "--iodepth_batch_submit=0", "--overwrite=1", *arguments),
    )
    check_image(image)


def test_fio_verifies_buffered_io_with_syncs(images, key, tmp_path, driver):
    image = copy_image(images["luks2"], tmp_path / "disk.img")
    run_fio(
        *(f"{driver}{image}", ("--cpus", "2", "--key-file", key), "--name=job", "--numjobs=2"),
        *("--rw=randwrite", "--bsrange=1k-64k", "--size=4m", "--fsync=16"),
    )


@pytest.mark.parametrize("version", [1, 2])
def test_stock_cryptsetup_decrypts_what_the_enclave_wrote(key, tmp_path, version):
    small = create_image(tmp_path / "small.img", ["busybox"], free_size=0)
    image = encrypt_image(small, tmp_path / "disk.img", key, version=version)
    data = MARKER * 1000 + random.Random(1).randbytes(MIB + 1)
    run_enclave(
        image, "dd", "of=/secret", "bs=64k", options=("--key-file", key), stdin=data
    ).check()

    assert MARKER not in image.read_bytes()
    plain = decrypt_image(image, tmp_path / "plain.img", key)
    assert read_file(plain, "/secret") == data
    check_image(plain)


def fastest_xts():
    cpu = Path("/proc/cpuinfo").read_text()
    flags = set(re.search(r"^flags\s*: (.*)", cpu, re.MULTILINE)[1].split())
    if {"vaes", "vpclmulqdq", "avx512bw", "avx512vl"} <= flags:
        # Ice Lake and Tiger Lake slow down under 512-bit instructions.
        slows = "GenuineIntel" in cpu and re.search(r"model\s*: (106|108|125|126|14[01])\n", cpu)
        return "xts-aes-vaes-avx10_256" if slows else "xts-aes-vaes-avx10_512"
    if {"vaes", "vpclmulqdq", "avx2"} <= flags:
        return "xts-aes-vaes-avx2"
    return "xts-aes-aesni-avx" if "avx" in flags else "xts-aes-aesni"


def test_dm_crypt_gets_the_fastest_code_synchronously(images, key):
    options = ("--read-only", "--key-file", key)
    result = run_enclave(images["luks2"], "cat", "/proc/crypto", options=options).check()

    assert result.stats["disks"][0]["cipher_driver"] == fastest_xts()
    (entry,) = (part for part in result.stdout.split("\n\n") if f": {fastest_xts()}\n" in part)
    assert re.search(r"async\s*: no", entry)


def test_disks_are_named_in_order_and_have_a_queue_for_each_cpu(images, tmp_path):
    extra = [create_image(tmp_path / f"{n}.img", free_size=n * 8 * MIB) for n in (1, 2)]
    image = copy_image(images["plain"], tmp_path / "disk.img")
    options = ("--cpus", "3", "--disk", f"{extra[0]},at=/a", "--disk", f"{extra[1]},at=/b,ro")
    files = [f"/sys/block/nvme{n}n1/{name}" for n in range(3) for name in ("size", "ro")]
    files += [f"/sys/block/nvme0n1/{name}" for name in ("mq/2/cpu_list", "queue/fua")]
    values = run_enclave(image, "cat", *files, options=options).check().stdout.split()

    sizes = [str(path.stat().st_size // 512) for path in (image, *extra)]
    assert values == [sizes[0], "0", sizes[1], "0", sizes[2], "1", "2", "1"]


def test_disks_of_both_drivers_keep_their_order(images, tmp_path):
    options = ["--read-only"]
    for number, driver in enumerate(["", "URING:", "", "uring:"], 1):
        (tmp_path / str(number)).write_bytes(str(number).encode().ljust(MIB))
        options += ["--disk", f"{driver}{tmp_path}/{number},at=/dev/d{number},raw"]
    result = run_enclave(
        f"uring:{images['plain']}", "sh", "-c", "head -qc1 /dev/d[1-4]", options=options
    )
    assert result.check().stdout == "1234"
    drivers = [disk["driver"] for disk in result.stats["disks"]]
    assert drivers == ["uring", "spdk", "uring", "spdk", "uring"]


@pytest.mark.skipif(
    not os.access("/dev/loop-control", os.W_OK), reason="no loop devices for this user"
)
@pytest.mark.parametrize(("sector_size", "cache"), [(512, "on"), (4096, "off")])
def test_block_device(images, tmp_path, driver, sector_size, cache):
    image = copy_image(images["plain"], tmp_path / "disk.img")
    loop = run_tool("losetup", "--find", "--show", f"--sector-size={sector_size}", image).strip()
    try:
        run_fio(
            driver + loop,
            ("--host-cache", cache),
            "--name=job",
            "--rw=write",
            "--size=4m",
            "--direct=1",
        )
        seen = run_enclave(driver + loop, "sh", "-c", "cat /sys/block/*/queue/logical_b*").check()
    finally:
        run_tool("losetup", "--detach", loop)

    assert int(seen.stdout) == sector_size
    check_image(image)


def test_trimming_gives_the_host_its_space_back(tmp_path, driver):
    data = random.Random(2).randbytes(16 * MIB)
    image = create_image(tmp_path / "disk.img", ["busybox", "fstrim"], {"/big": data})
    before = image.stat().st_blocks * 512
    run_enclave(image, "rm", "/big").check()
    run_enclave(f"{driver}{image}", "fstrim", "/").check()

    assert image.stat().st_blocks * 512 < before - 15 * MIB
    check_image(image)


@pytest.mark.parametrize("cache", ["on", "off"])
def test_what_fsync_confirmed_survives_a_kill(images, tmp_path, cache):
    image = copy_image(images["plain"], tmp_path / "disk.img")
    with Enclave(image, "synced_write-glibc", "/data", options=("--host-cache", cache)) as enclave:
        os.write(enclave.popen.stdin.fileno(), MARKER)
        enclave.wait_for("synced")
        enclave.send_signal(signal.SIGKILL)
        assert enclave.wait().status == -signal.SIGKILL

    assert run_enclave(image, "cat", "/data").check().stdout_bytes == MARKER
    check_image(image)


def test_a_full_host_disk_is_an_error_to_the_program(images, tmp_path):
    image = copy_image(images["plain"], tmp_path / "disk.img")
    with Enclave(image, "synced_write-glibc", "/data") as enclave:
        enclave.wait_for("ready")
        resource.prlimit(device_process(enclave), resource.RLIMIT_FSIZE, (MIB, MIB))
        result = enclave.wait(stdin=b"\n")

    assert result.status != 0
    assert "synced" not in result.stdout
    assert f"cannot write to {image}: File too large" in result.stderr


def test_a_silent_disk_ends_the_run(images, tmp_path):
    image = copy_image(images["plain"], tmp_path / "disk.img")
    script = "echo 50 > /sys/block/nvme0n1/queue/io_timeout; echo ready; read line; read < /bin/fio"
    with Enclave(image, "sh", "-c", script) as enclave:
        enclave.wait_for("ready")
        os.kill(device_process(enclave), signal.SIGSTOP)
        result = enclave.wait(stdin=b"\n")

    assert result.status == 125
    assert "disk 0 has not completed a command" in result.stderr


def test_the_device_process_outlasts_signals_but_not_the_loader(images):
    script = "echo ready; read line; read < /bin/fio; echo served; read line"
    with Enclave(images["plain"], "sh", "-c", script, options=["--read-only"]) as enclave:
        enclave.wait_for("ready")
        device = device_process(enclave)
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM):
            os.kill(device, number)
        os.write(enclave.popen.stdin.fileno(), b"\n")
        enclave.wait_for("served")

        watch = os.pidfd_open(device)
        enclave.send_signal(signal.SIGKILL)
        assert select.select([watch], [], [], 30)[0]
        os.close(watch)


def test_msync_is_durable(image):
    with Enclave(image, "/bin/shared-glibc", "store_and_sync") as enclave:
        enclave.wait_for("synced")
        enclave.send_signal(signal.SIGKILL)
        enclave.wait()
    assert run_enclave(image, "cat", "shared").check().stdout == "x" * (1 << 20)
