# SPDX-License-Identifier: GPL-2.0
"""Bundles, and production enclaves that have no owner."""

import json
import random
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from rkt_io.host import Error, run_tool
from rkt_io.production.bundle import HEADER, read_bundle
from rkt_io.production.records import Tag
from support import built, program
from support.attesting import (
    ATTEST,
    EMULATED,
    answers,
    failure,
    read,
    rkt_io,
    sign,
    sign_again,
    signed_command,
    verity_image,
    words,
)
from support.image import copy_image
from support.launching import Terminal, assert_one_line
from support.process import Process, run
from support.runtime import LOADER, run_enclave

WITHHELD = "in production does not tell the host why"
# Offsets in SIGSTRUCT.
ATTRIBUTES, XFRM, XFRM_MASK, VERSION = 928, 936, 952, 1026


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """`shell` runs the commands that the host types."""
    folder = tmp_path_factory.mktemp("signed")
    image = folder / "root.img"
    root = f'[root]\nverity = "{verity_image(image, ["busybox", program("attest", "musl")])}"\n'
    shell = sign(folder, f'program = "sh"\nconsole = true\nmemory = "256M"\n{root}', "shell")
    return SimpleNamespace(image=image, root=root, shell=shell)


def start(bundle, image, *options, script="", loader=LOADER):
    with Process(signed_command(bundle, image, *options, loader=loader)) as process:
        return process.wait(stdin=script.encode())


@pytest.mark.parametrize("mode", [(), ("--sgx", "auto")], ids=["default", "auto"])
def test_emulation_must_be_asked_for_by_name(app, mode):
    if Path("/dev/sgx_enclave").exists():
        pytest.skip("this needs a machine without SGX")
    result = run(LOADER, *mode, "--signed", app.shell, app.image)
    assert_one_line(result, "a signed enclave needs SGX", "--sgx emulated")


def test_sign_and_inspect(app, tmp_path):
    folder = app.shell.parent
    output = tmp_path / "again.signed"
    signing = rkt_io("sign", "shell.toml", "--key", "signer.pem", "-o", output, cwd=folder).check()
    assert output.read_bytes() == app.shell.read_bytes()
    facts = json.loads(rkt_io("inspect", output).check().stdout)
    assert (signing.stdout, signing.stderr) == (facts["mrenclave"] + "\n", "")
    assert (facts["command"], facts["memory"], facts["console"]) == (["sh"], 256 << 20, True)
    assert f"(Linux {facts['packages']['linux']})" in run(LOADER, "--version").stdout
    assert {"rkt-io", "musl", "dpdk", "spdk"} <= facts["packages"].keys()


def test_all_is_measured(app, tmp_path):
    settings = ("", "cpus = 2", 'memory = "1G"', "console = true", "network = true", 'user = "1"')
    settings += ('sgx.xfrm = "sse"', 'sgx.layout = "sgx1"\nmemory = "160M"')
    bundles = (sign(tmp_path, f'program = "true"\n{each}\n{app.root}') for each in settings)
    assert len({read_bundle(each).identity.mrenclave for each in bundles}) == len(settings)


def test_a_wrong_passphrase_is_not_blamed_on_the_key(app, tmp_path):
    key, plain = tmp_path / "locked.pem", app.shell.with_name("signer.pem")
    run_tool("openssl", "pkey", "-in", plain, "-aes256", "-passout", "pass:right", "-out", key)
    words = ("sign", app.shell.with_suffix(".toml"), "--key", key, "-o", tmp_path / "new")
    with Terminal() as terminal, terminal.start([built("bin/rkt-io"), *words]):
        terminal.expect("pass phrase:")
        terminal.type("wrong\n")
        terminal.expect(f"wrong passphrase for {key}")


def test_sign_refuses_and_loses_nothing(app, tmp_path):
    configuration, key = app.shell.with_suffix(".toml"), app.shell.with_name("signer.pem")
    output, other_key = copy_image(app.shell, tmp_path / "old.signed"), tmp_path / "other.pem"
    run_tool("openssl", "genpkey", "-algorithm", "ed25519", "-out", other_key)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments, cause in (
        ((configuration, "--key", other_key, "-o", output), "holds no RSA key of 3072 bits"),
        ((configuration, "--key", tmp_path / "none", "-o", output), "`openssl genrsa -3"),
        ((configuration, "--key", key, "-o", other_key), "exists, and is not a bundle"),
        ((app.image, "--key", key, "-o", output), "is over 1 MiB"),
    ):
        assert cause in failure(rkt_io("sign", *arguments))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("layout", ["sgx2", "sgx1"])
def test_runs_as_signed(app, tmp_path, layout):
    script = "echo $1 $GREETING; pwd; id -u; hostname; nproc; sysctl -n vm.swappiness; "
    script += "cat /etc/resolv.conf; ls /extra/bin/sh; exit 7"
    text = f"""
        program = "sh"
        arguments = ["-c", "{script}", "sh", "an argument"]
        workdir = "/bin"
        user = 1000
        hostname = "vault"
        dns = "192.0.2.53"
        cpus = 2
        memory = "256M"
        console = true
        environment.GREETING = "hello"
        sysctls.vm.swappiness = 17
        sgx.layout = "{layout}"
        {app.root}
        {app.root.replace("[root]", "[[disk]]")}
        at = "/extra"
    """
    result = start(sign(tmp_path, text), app.image, "--disk", f"{app.image},at=/extra")
    assert (result.status, result.stderr) == (7, "")
    expected = "an argument hello|/bin|1000|vault|2|17|nameserver 192.0.2.53|/extra/bin/sh"
    assert result.stdout.splitlines() == expected.split("|")


def has_avx512():
    return "avx512f" in Path("/proc/cpuinfo").read_text()


def test_identity_and_sealing_keys(app, tmp_path):
    steps = words(read("report"), read("keys/_sgx_mrenclave"), read("keys/_sgx_mrsigner"))
    script = " ".join(("exec", ATTEST, *steps))
    report, *keys = answers(start(app.shell, app.image, script=script))
    identity = read_bundle(app.shell).identity
    assert (report[64:96], report[128:160]) == (identity.mrenclave, identity.mrsigner)
    xfrm = 0xE7 if has_avx512() else 0x07
    assert report[48:64] == (5).to_bytes(8, "little") + xfrm.to_bytes(8, "little")

    later = sign_again(app.shell, tmp_path / "later.signed", VERSION, b"\1")
    later_keys = answers(start(later, app.image, script=script))[1:]
    assert len({*keys, *later_keys}) == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(
            ((name, "1"), f"{name} does not go")
            for name in ("--cpus", "--user", "--key-file", "--stats")
        ),
        (("-e", "A=b"), "--env A: it is not among the host-variables"),
        (("--dns", "192.0.2.1"), "its owner names the name servers"),
        (("--ephemeral",), "--ephemeral does not go"),
        (("--net", "user"), "signed without `network = true`"),
        (("--disk", "x.img,at=/data"), "has no disk at /data"),
    ],
)
def test_host_chooses_only_devices(app, options, cause):
    assert_one_line(start(app.shell, app.image, *options), cause)


def test_user_network_of_a_bundle_without_ipv6(app, tmp_path):
    settings = 'program = "sh"\nconsole = true\nnetwork = true\nmemory = "256M"\n'
    settings += "sysctls.net.ipv6.conf.all.disable_ipv6 = 1\n"
    bundle = sign(tmp_path, settings + app.root)
    result = start(bundle, app.image, "--net", "user", script="busybox ip address show eth0")
    assert "inet 10.0.2.15" in result.check().stdout and "inet6" not in result.stdout


def test_host_names_no_program(app, monkeypatch):
    assert_one_line(
        run(*signed_command(app.shell, app.image), "true"), "the bundle names the program"
    )
    monkeypatch.setenv("SGXLKL_HOSTNAME", "chosen")
    assert start(app.shell, app.image, script="hostname").check().stdout == "rkt-io\n"


@pytest.mark.parametrize(
    "tag", [Tag.ARGUMENT, Tag.VARIABLE, 11], ids=["argument", "variable", "key"]
)
def test_enclave_takes_no_setting(app, monkeypatch, tag):
    monkeypatch.setenv("RECORD", f"{tag}:A=b")
    result = start(app.shell, app.image, script="echo ran", loader=built("tests/prying-run"))
    assert_one_line(result, "does not take from it")


def test_host_learns_nothing_and_cannot_deny_aesni(app):
    script = "echo secret > /dev/kmsg; grep -c aesni /proc/crypto; grep -c ' aes ' /proc/cpuinfo"
    loader = built("tests/prying-run")
    debug = run(loader, *EMULATED, "--cpus", "1", "--read-only", app.image, "sh", "-c", script)
    assert debug.stdout == "0\n0\n" and "secret" in debug.stderr and "counters" in debug.stderr
    production = start(app.shell, app.image, script=script, loader=loader).check()
    assert production.stderr == "" and all(map(int, production.stdout.split()))


def test_cause_of_failure_is_withheld(app):
    debug = run_enclave(app.image, "reboot", "-nf", options=["--read-only"])
    assert_one_line(debug, "rebooted")
    assert_one_line(start(app.shell, app.image, script="reboot -nf"), WITHHELD)
    crash = start(app.shell, app.image, script=f"exec {ATTEST} egetkey ffffffff")
    assert (crash.status, crash.stdout, crash.stderr) == (128 + signal.SIGSEGV, "", "")


@pytest.mark.parametrize("lie", ["return-for-fault", "repeated-fault"])
def test_stopping_shows_no_address(app, monkeypatch, lie):
    monkeypatch.setenv("LIE", lie)
    result = start(app.shell, app.image, *EMULATED, loader=built("tests/lying-run"))
    assert_one_line(result, "the enclave stopped")
    assert "rip" not in result.stderr and "(0x" not in result.stderr


def test_failures_before_any_secret_are_explained(app, tmp_path):
    assert_one_line(
        start(sign(tmp_path, f'program = "none"\n{app.root}'), app.image), "none", status=127
    )
    other = tmp_path / "other.img"
    verity_image(other)
    assert_one_line(start(app.shell, other), "the root disk")


def test_without_console(app, tmp_path):
    script = "echo out; echo error >&2; read line && exit 1; test -e /dev/ttyhost && exit 2; exit 3"
    bundle = sign(tmp_path, f'program = "sh"\narguments = ["-c", "{script}"]\n{app.root}')
    result = start(bundle, app.image, script="input\n")
    assert (result.status, result.stdout, result.stderr) == (3, "", "")


@pytest.mark.parametrize(
    ("offset", "value", "cause"), [(ATTRIBUTES, b"\6", "as a debug enclave"), (XFRM, b"\3", "XFRM")]
)
def test_stops_if_the_host_signs_it_otherwise(app, tmp_path, offset, value, cause):
    bundle = sign_again(app.shell, tmp_path / "changed.signed", offset, value)
    assert read_bundle(bundle).identity.mrenclave == read_bundle(app.shell).identity.mrenclave
    assert_one_line(start(bundle, app.image, script="echo ran"), cause)


def test_the_default_xfrm_also_runs_without_avx512(app, tmp_path):
    identity = read_bundle(app.shell).identity
    assert (identity.xfrm, identity.optional_xfrm) == (0x07, 0xE0)
    narrow = sign_again(app.shell, tmp_path / "narrow.signed", XFRM_MASK, b"\xff")
    features = start(narrow, app.image, script="cat /proc/cpuinfo").check().stdout
    assert " aes" in features and "avx512" not in features
    script = " ".join(("exec", ATTEST, *words(read("keys/_sgx_mrenclave"))))
    (key,), (same,) = (
        answers(start(bundle, app.image, script=script)) for bundle in (app.shell, narrow)
    )
    assert len(key) == 16 and key == same


def test_a_host_cannot_add_avx512_to_a_chosen_xfrm(app, tmp_path):
    if not has_avx512():
        pytest.skip("this CPU has no AVX-512")
    bundle = sign(tmp_path, f'program = "sh"\nsgx.xfrm = "avx"\n{app.root}')
    assert read_bundle(bundle).identity.optional_xfrm == 0
    wide = sign_again(bundle, tmp_path / "wide.signed", XFRM_MASK, b"\x1f")
    assert_one_line(start(wide, app.image, script=""), "XFRM")


def test_damaged_bundles(app, tmp_path):
    good, damaged, chance = app.shell.read_bytes(), tmp_path / "damaged", random.Random(1)

    def changed(offset, mask=2):
        return good[:offset] + bytes([good[offset] ^ mask]) + good[offset + 1 :]

    cases = [(b"", "not a bundle"), (changed(0), "not a bundle"), (changed(16), "later release")]
    cases += [(good[:size], "truncated") for size in (100, HEADER.size + 1, len(good) - 1)]
    cases += [(data, "damaged") for data in (good + b"\0", changed(len(good) - 4090), changed(39))]
    for _ in range(12):
        cases.append(
            (changed(HEADER.size + chance.randrange(8 * 24), 1 << chance.randrange(8)), "")
        )
    for data, cause in cases:
        damaged.write_bytes(data)
        assert_one_line(start(damaged, app.image), damaged, cause)
        with pytest.raises(Error, match=cause or "damaged"):
            read_bundle(damaged)
    for data, cause in ((changed(20, 0x80), "later release"), (changed(40 + 600), "EINIT refused")):
        damaged.write_bytes(data)
        assert_one_line(start(damaged, app.image), cause)


@pytest.mark.parametrize("switches", ["", "strict"])
def test_a_low_xfrm_leaves_the_vectors_sound(tmp_path, monkeypatch, switches):
    monkeypatch.setenv("RKT_IO_EMULATOR", switches)
    image, path = tmp_path / "root.img", program("offered_vectors", "musl")
    text = f'program = "{path.name}"\nconsole = true\nmemory = "256M"\ncpus = 1\nsgx.xfrm = "sse"\n'
    bundle = sign(tmp_path, f'{text}root.verity = "{verity_image(image, [path])}"')
    assert start(bundle, image).check().stdout == "kept, fits\n"
