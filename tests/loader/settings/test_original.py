# SPDX-License-Identifier: GPL-2.0
"""The images and SGXLKL_* variables of the original rkt-io and SGX-LKL."""

import os
import shutil

import pytest
from rkt_io.host import find_program, run_tool
from support import program
from support.host_memory import resident_memory
from support.image import MIB, check_image, copy_image, read_file
from support.launching import assert_one_line, children, digest
from support.luks import FAST_KDF, cryptsetup
from support.luks_header import edit_header
from support.process import Process
from support.runtime import LOADER, SGX_MODE, Enclave

PASSPHRASE = "correct hörse"
# Of sgx-lkl-disk, and of the drive in the paper's benchmarks.
LAYOUTS = {
    "luks1": ("--type=luks1", "--cipher=aes-xts-plain64", "--hash=sha256", "--offset=4096"),
    "luks2": ("--type=luks2", "--cipher=aes-xts-plain64", "--hash=sha256", "--offset=4096"),
    "drive": ("--type=luks2", "--cipher=aes-xts-plain64", "--offset=32768"),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """mkfs.ext4's defaults, around a musl system whose dynamic linker is a stock one."""
    root = tmp_path_factory.mktemp("original") / "root"
    for folder in ("bin", "lib", "dev", "mnt", "tmp", "sys", "run", "proc"):
        (root / folder).mkdir(parents=True)
    shutil.copy("/lib/ld-musl-x86_64.so.1", root / "lib")
    shutil.copy(program("commands", "musl"), root / "bin/commands")
    shutil.copy(find_program("busybox"), root / "bin")
    for applet in ("sh", "cat", "ip", "nproc", "hostname", "grep", "touch"):
        (root / "bin" / applet).symlink_to("busybox")
    run_tool("mkfs.ext4", "-q", "-d", root, image := root.with_name("plain.img"), "12M")
    return image


@pytest.fixture
def plain(original, tmp_path):
    return copy_image(original, tmp_path / "plain.img")


def encrypt(plain, key_file, layout="luks1"):
    """luksFormat writes the header. Without device-mapper, a second header encrypts the data."""
    image, data, volume_key = map(plain.with_suffix, (".luks", ".data", ".volume-key"))
    volume_key.write_bytes(os.urandom(32))
    keys = ("--key-size=256", "--volume-key-file", volume_key, "--key-file", key_file, *FAST_KDF)
    cryptsetup(
        *("reencrypt", "--encrypt", "--force-offline-reencrypt", "--resilience=none", *keys),
        *("--sector-size=512", "--header", plain.with_suffix(".header"), copy_image(plain, data)),
    )
    offset = int(LAYOUTS[layout][-1].removeprefix("--offset=")) * 512
    image.write_bytes(bytes(offset) + data.read_bytes())
    cryptsetup("luksFormat", *LAYOUTS[layout], "--sector-size=512", *keys, image)
    if layout == "drive":
        # cryptsetup writes the kernel's name for a cipher only where it has device-mapper.
        cipher = "capi:xts(aes)-plain64"
        edit_header(image, lambda header: header["segments"]["0"].update(encryption=cipher))
    return image


def launch(variables, *words, namespace=None):
    command = [LOADER, "--sgx", SGX_MODE, *words]
    settings = {f"SGXLKL_{name}": str(value) for name, value in variables.items()}
    with Process(
        namespace.command(*command) if namespace else command, env=os.environ | settings
    ) as process:
        return process.wait()


def output(variables, image, *lines, options=(), namespace=None):
    result = launch(variables, *options, image, "/bin/commands", *lines, namespace=namespace)
    assert result.check().stderr == ""
    return result.stdout.splitlines()


def test_plain_image(plain):
    assert output({}, plain, "echo kept >/file", "cat /file") == ["kept"]
    check_image(plain)
    assert read_file(plain, "/file") == b"kept\n"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_encrypted_image(plain, key_file, layout):
    image = encrypt(plain, key_file, layout)
    output({"HD_KEY": key_file}, image, "echo plain-marker >/file")
    assert b"plain-marker" not in image.read_bytes()
    assert output({}, image, "cat /file", options=["--key-file", key_file]) == ["plain-marker"]


def test_key_variable_may_be_a_passphrase_and_serves_further_disks(plain, tmp_path):
    (key := tmp_path / "key").write_text(PASSPHRASE)
    encrypted, other = encrypt(plain, key), copy_image(plain, tmp_path / "other disk.img")
    variables = {"HD_KEY": PASSPHRASE, "HDS": f"{encrypted}:/mnt/a, {other}:/mnt/b:1"}
    answers = output(variables, plain, "touch /mnt/a/file", "touch /mnt/b/file 2>/dev/null")
    assert answers == ["failed: touch /mnt/b/file 2>/dev/null"]
    assert output({"HD_KEY": PASSPHRASE}, encrypted, "cat /file") == []
    assert output({"HD_KEY": "wrong"}, encrypted, "cat /file", options=["--key-file", key]) == []
    result = launch({"HD_KEY": "a-secret"}, encrypted, "true")
    assert_one_line(result, "wrong key")
    assert "a-secret" not in result.stderr


def test_no_copy_of_a_passphrase_remains(plain, tmp_path, monkeypatch):
    (key := tmp_path / "key").write_text(PASSPHRASE)
    image = encrypt(plain, key)
    monkeypatch.setenv("SGXLKL_HD_KEY", PASSPHRASE)
    with Enclave(image, "sh", "-c", "echo ready; read line") as enclave:
        enclave.wait_for("ready")
        pids = (enclave.pid, *children(enclave.pid))
        memory = b"".join(run for pid in pids for run in resident_memory(pid))
    assert b"SGXLKL_HD_KEY=" in memory and memory.count(PASSPHRASE.encode()) == 0


def test_variables_act_as_options_and_flags_beat_them(plain):
    variables = {"ETHREADS": 3, "HEAP": "200m", "CWD": "/mnt", "HOSTNAME": "old", "HD_RO": 1}
    variables["SYSCTL"] = "net.core.somaxconn=111; net.ipv4.tcp_rmem=4096 8192 16384;"
    questions = ["nproc", "pwd", "hostname", "cat /proc/sys/net/core/somaxconn"]
    questions += ["grep -c 8192 /proc/sys/net/ipv4/tcp_rmem", "grep MemTotal /proc/meminfo"]
    before = digest(plain)
    *answers, memory = output(variables, plain, *questions)
    assert answers == ["3", "/mnt", "old", "111", "1"]
    assert 128 * MIB < int(memory.split()[1]) << 10 <= 200 * MIB
    assert digest(plain) == before

    flags = ["--cpus=2", "-w/tmp", "--hostname=new", "--sysctl=net.core.somaxconn=222"]
    variables["HEAP"] = "not even a size"
    flags += ["-m1G", "--read-only=no"]
    answers = output(variables, plain, *questions[:4], "touch /file", options=flags)
    assert answers == ["2", "/tmp", "new", "222"]
    assert output({"HD_RO": "true"}, plain, "touch /other", options=["--ephemeral"]) == []


def test_image_from_the_environment_unless_one_is_named(plain, tmp_path):
    assert launch({"HD": plain}, "/bin/commands", "echo hello").check().stdout == "hello\n"
    assert output({"HD": tmp_path / "missing.img"}, plain, "echo hello") == ["hello"]


@pytest.mark.parametrize(
    ("variables", "flags", "address", "gateway", "mtu"),
    [
        ({"TAP_MTU": 0}, [], "10.0.1.1/24", "10.0.1.254", 1500),
        ({"IP4": "10.0.1.7"}, [], "10.0.1.7/24", "10.0.1.254", 1500),
        ({"IP4": "192.0.2.2", "MASK4": 30, "TAP_MTU": 1400}, [], "192.0.2.2/30", None, 1400),
        (
            {"IP4": "10.9.9.9", "GW4": "192.0.2.1"},
            ["--ip=192.0.2.2/24"],
            "192.0.2.2/24",
            "192.0.2.1",
            1500,
        ),
        (
            {"IP4": "10.9.9.9"},
            ["-p80:80", "--ip=10.0.2.9/24", "--dns=10.0.2.3"],
            "10.0.2.9/24",
            "10.0.2.2",
            65520,
        ),
    ],
)
def test_tap(plain, tap, variables, flags, address, gateway, mtu):
    questions = ("ip -4 address show eth0", "ip route")
    lines = output({"TAP": "tap0", **variables}, plain, *questions, options=flags, namespace=tap)
    assert f" mtu {mtu} " in lines[0]
    assert [line.split()[1] for line in lines if "inet" in line] == [address]
    assert [line.split()[2] for line in lines if "default" in line] == [gateway] * bool(gateway)


@pytest.mark.parametrize("name", ["VERBOSE", "KERNEL_VERBOSE"])
def test_verbose(plain, name):
    assert "Linux version" in launch({name: 1}, plain, "/bin/commands").check().stderr
    assert output({name: 0}, plain) == []


def test_each_variable_without_effect_is_one_warning(plain):
    reasons = {"STHREADS": "inside the enclave", "KEY": "needs no key", "IP4": "no effect"}
    reasons |= {"HEAPS": "no such variable", "REMOTE_CONFIG": "attestation"}
    result = launch(dict.fromkeys(reasons, 0) | {"ESPINS": ""}, plain, "/bin/commands").check()
    lines = result.stderr.splitlines()
    assert len(lines) == len(reasons)
    for name, reason in reasons.items():
        (line,) = (line for line in lines if f"warning: SGXLKL_{name} is ignored" in line)
        assert reason in line


@pytest.mark.parametrize(
    "name", ["HD_KEY", "SPDK_HD_KEY", "APP_CONFIG", "REMOTE_CONFIG", "IAS_SPID", "REPORT_NONCE"]
)
def test_protection_that_would_be_lacking_is_an_error(plain, name):
    before = digest(plain)
    result = launch({"STHREADS": 4, name: "a-secret"}, plain, "/bin/commands", "touch /file")
    assert_one_line(result, f"SGXLKL_{name} ")
    assert "a-secret" not in result.stderr and digest(plain) == before


@pytest.mark.parametrize("name", ["HD_VERITY", "HD_VERITY_OFFSET", "WG_KEY", "WG_PEERS", "WG_IP"])
def test_half_a_setting_of_verity_or_wireguard_never_runs_unprotected(plain, name):
    assert_one_line(launch({name: "1024"}, plain, "/bin/commands"))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ETHREADS", "many"),
        ("HEAP", "1X"),
        ("HD_RO", "2"),
        ("VERBOSE", "loud"),
        ("HDS", "data.img"),
        ("HDS", "data.img:/data:perhaps"),
        ("SYSCTL", "a=1;b"),
        ("IP4", "10.0.1"),
    ],
)
def test_bad_value_names_its_variable(name, value):
    assert_one_line(launch({"TAP": "tap0", name: value}, "disk.img", "true"), f"SGXLKL_{name}")
