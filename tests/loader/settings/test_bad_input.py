# SPDX-License-Identifier: GPL-2.0
"""Bad input and failures end a run with 125 and one line, and leave the images as they were."""

import os
import random
import signal

import pytest
from lab.wireguard import generate_keys, tunnel_settings
from rkt_io.host import run_tool
from support import TAP_OPTIONS
from support.image import MIB, check_image, create_image, read_file
from support.launching import (
    LAUNCHED,
    assert_one_line,
    assert_refused,
    children,
    command,
    digest,
    state,
    wait_until,
)
from support.process import run
from support.runtime import Enclave, run_enclave


@pytest.fixture
def small(tmp_path):
    return create_image(tmp_path / "small.img", ["busybox"], free_size=MIB)


def test_image_is_missing_or_a_folder(tmp_path):
    missing = tmp_path / "missing.img"
    assert_one_line(run_enclave(missing, "true"), missing, "No such file")
    assert not missing.exists()
    assert_one_line(run_enclave(tmp_path, "true"), tmp_path, "directory")


@pytest.mark.parametrize("size", [0, 100, 4096, 5 * MIB + 1, -4096])
def test_image_is_truncated(small, size):
    os.truncate(small, size % small.stat().st_size)
    assert_refused(small, small, "truncated")


@pytest.mark.parametrize("content", [bytes(MIB), random.Random(1).randbytes(MIB)], ids=["0", "r"])
def test_image_is_not_ext4(tmp_path, content):
    (image := tmp_path / "other.img").write_bytes(content)
    assert_refused(image, image, "not an ext4 image")


def test_image_is_damaged(small):
    with small.open("r+b") as file:
        file.seek(1024 + 0x78)
        file.write(b"a label without a new checksum"[:16])
    assert_refused(small, small, "checksum")


def test_bad_further_disk_leaves_the_root_alone(small, tmp_path):
    (other := tmp_path / "other.img").write_bytes(bytes(MIB))
    options = ["--disk", f"{other},at=/data"]
    assert_refused(small, other, "not an ext4 image", options=options, others=[other])


def test_image_is_in_use(image):
    with Enclave(image, LAUNCHED, "survive_signals") as first:
        first.wait_for("ready")
        assert_one_line(run_enclave(image, "true"), image, "in use")
        first.send_signal(signal.SIGUSR1)
        first.wait_for(f"signal {signal.SIGUSR1:d}")


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--user", "nosuch", "no user nosuch"),
        ("--user", "0:nosuch", "no group nosuch"),
        ("-w", "/etc/passwd", "Not a directory"),
        ("--sysctl", "no.such=1", "no such parameter"),
        ("--sysctl", "kernel/../../self/comm=1", "no such parameter"),
        ("--sysctl", "net.core.somaxconn=many", "does not take that value"),
        ("--stats", "/no/such/folder/stats.json", "No such file"),
    ],
)
def test_value_that_the_enclave_finds_bad(small, option, value, cause):
    assert_refused(small, value, cause, options=[option, value])


def test_stats_never_replace_an_image(small):
    assert_refused(small, "--stats", "overwrite", options=["--stats", small])


@pytest.mark.parametrize("flag", ["--env-file", "--key-file", "--verity", "--wireguard"])
def test_stats_never_replace_a_file_of_settings(small, tmp_path, flag):
    tunnel = tunnel_settings(
        generate_keys(), generate_keys(), "10.9.0.1/32", 51820, interface="Address = 10.9.0.2/24"
    )
    text = {"--verity": "ab" * 32, "--wireguard": tunnel}.get(flag, "A=b\n")
    (file := tmp_path / "settings").write_text(text)
    options = ["--net", "user", flag, file, "--stats", file]
    assert_refused(small, "--stats", "overwrite", options=options)
    assert file.read_text() == text


def test_stats_never_replace_a_file_that_was_found_beside_the_image(small):
    (file := small.with_name(f"{small.name}.hashoffset")).write_text("4096")
    assert_refused(small, "--stats", "overwrite", options=["--verity", "ab" * 32, "--stats", file])


def test_failed_run_leaves_no_stats(small, tmp_path):
    assert_refused(small, options=["--stats", tmp_path / "stats.json", "--user", "nosuch"])
    assert not (tmp_path / "stats.json").exists()


def test_tap_is_missing(small, namespace):
    assert_refused(small, "tap7", options=["--net", "tap:tap7"], namespace=namespace)
    assert "tap7" not in namespace.ip("link")


@pytest.mark.parametrize("gateway", ["198.51.100.1", "2001:db8:1::1"])
def test_gateway_is_out_of_reach(small, tap, gateway):
    options = [*TAP_OPTIONS, "--gateway", gateway]
    assert_refused(small, f"--gateway {gateway}", options=options, namespace=tap)


@pytest.mark.parametrize("options", ["--memory 16M", "--memory 64M --cpus 64"])
def test_too_little_memory_to_start(small, options):
    assert_refused(small, "--memory", options=options.split())


def test_program_runs_out_of_memory(image):
    result = run_enclave(image, "/bin/greedy-glibc", "hoard", options=["--memory", "96M"])
    assert_one_line(result, "--memory", status=128 + signal.SIGKILL)
    check_image(image)


def test_kernel_panics(image):
    options = ["--memory", "96M", "--sysctl", "vm.panic_on_oom=2"]
    assert_one_line(run_enclave(image, "/bin/greedy-glibc", "hoard", options=options), "panic")


def test_device_process_dies(image):
    with Enclave(image, LAUNCHED, "survive_signals") as enclave:
        enclave.wait_for("ready")
        (devices,) = children(enclave.pid)
        os.kill(devices, signal.SIGKILL)
        result = enclave.wait()
    result.stdout_bytes = result.stdout_bytes.removeprefix(b"ready\n")
    assert_one_line(result, "device")


def test_nothing_outlives_a_killed_loader_and_the_image_recovers(image):
    with Enclave(image, LAUNCHED, "survive_signals") as enclave:
        enclave.wait_for("ready")
        (devices,) = children(enclave.pid)
        enclave.send_signal(signal.SIGKILL)
        wait_until(lambda: state(devices) == "Z")
    assert_refused(image, "was not unmounted", options=["--read-only"])
    run_enclave(image, "true").check()
    check_image(image)


@pytest.mark.parametrize("case", ["exit_in_a_mess", "exit_with_the_root_frozen"])
@pytest.mark.parametrize("cpus", ["1", "2"])
def test_any_exit_leaves_the_image_clean_and_complete(image, case, cpus):
    result = run_enclave(image, LAUNCHED, case, options=["--cpus", cpus]).check()
    # The child is named only if the program ended at once, which depends on the machine's load.
    assert [line for line in result.stderr.splitlines() if "in the background" not in line] == []
    check_image(image)
    assert read_file(image, "/unsynced") == b"kept"


def test_data_that_the_host_could_not_take_fails_the_run(image):
    limit = ["prlimit", f"--fsize={MIB}"]
    result = run(*limit, *command(image, "dd", "if=/dev/zero", "of=/file", "bs=4M", "count=1"))
    assert result.status != 0
    assert f"rkt-io-run: not everything was written to {image}" in result.stderr


def test_the_programs_own_125_hides_no_loss(image):
    stubborn = "(trap '' TERM; touch /tmp/up; sleep 60) & until [ -e /tmp/up ]; do :; done"
    script = f"{stubborn}; dd if=/dev/zero of=/file bs=4M count=1; exit 125"
    result = run("prlimit", f"--fsize={MIB}", *command(image, "sh", "-c", script))
    assert "did not end within" in result.stderr
    assert f"not everything was written to {image}" in result.stderr


def test_feature_that_cannot_be_written_is_named(small):
    run_tool("debugfs", "-w", "-R", "feature FEATURE_R30", small)
    before = digest(small)
    assert_refused(small, small, "unsupported")
    run_enclave(small, "true", options=["--read-only"]).check()
    assert digest(small) == before
