# SPDX-License-Identifier: GPL-2.0
"""`rkt-io run`: a debug enclave from the file that will be signed."""

import re
from types import SimpleNamespace

import pytest
from manuals.configuration import page
from rkt_io.settings import settings
from support.attesting import EMULATED, failure, rkt_io, sign, signed_command, verity_image
from support.image import create_image
from support.launching import assert_one_line
from support.luks import encrypt_image, generate_key
from support.process import run
from support.runtime import REPOSITORY

OWNER = """
[owner]
public-key = "MCowBQYDK2VwAyEAGb9ECWmEzf6FQbrBZ9w7lshQhqowtrbLDFw4rXAxZuE="
"""
ENCRYPTED = """
[[disk]]
at = "/data"
cipher = "aes-xts-plain64"
integrity = "none"
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    image = tmp_path_factory.mktemp("run") / "root.img"
    return SimpleNamespace(image=image, hash=verity_image(image))


@pytest.fixture
def configuration(root, tmp_path):
    def write(script, top="", tables=""):
        text = f"program = 'sh'\narguments = ['-ec', '''{script}''']\n{top}\n"
        (tmp_path / "app.toml").write_text(f"{text}[root]\nverity = '{root.hash}'\n{tables}")
        return tmp_path / "app.toml"

    return write


def test_program_sees_what_it_would_in_the_bundle(configuration, root, tmp_path):
    script = (
        "env | sort; id -u; pwd; hostname; nproc; cat /etc/resolv.conf /proc/sys/kernel/msgmni; "
        "grep -c avx /proc/cpuinfo || true; touch /file 2>&1 || true; "
        "echo $(($(grep MemTotal /proc/meminfo | tr -cd 0-9) >> 15))"
    )
    top = 'console = true\ncpus = 2\nmemory = "300M"\nuser = 7\nworkdir = "/tmp"\nhostname = "a"\n'
    tables = '[environment]\nA = "b c"\n[sysctls]\nkernel.msgmni = 9\n[sgx]\nxfrm = "sse"\n'
    file = configuration(script, top + 'dns = "192.0.2.53"', tables)
    signed = run(*signed_command(sign(tmp_path, file.read_text()), root.image, *EMULATED)).check()
    assert "A=b c\n" in signed.stdout and "\n7\n/tmp\na\n2\n" in signed.stdout
    assert rkt_io("run", file, *EMULATED, root.image).check().stdout == signed.stdout


def test_it_tells_what_a_bundle_would_keep_quiet(configuration, root):
    file = configuration("echo heard; exit 3")
    result = rkt_io("run", file, *EMULATED, "--strace=exit_group", root.image)
    assert (result.status, result.stdout) == (3, "heard\n")
    assert "exit_group(3)" in result.stderr


@pytest.fixture
def data(tmp_path, key_file):
    plain = create_image(tmp_path / "plain.img", ["busybox"])
    return encrypt_image(plain, tmp_path / "data.img", key_file)


def test_keys_and_secrets_arrive_without_an_owner(configuration, root, tmp_path, data, key_file):
    secrets = 'secret-files = "tls.key"\nsecret-variables = "TOKEN"\n'
    script = "ls /data/bin/sh; echo $TOKEN; cat /run/secrets/tls.key"
    file = configuration(script, tables=ENCRYPTED + OWNER + secrets)
    (tmp_path / "token").write_text("word\n")
    (tmp_path / "tls").write_text("two\nlines")
    options = (*EMULATED, "--secret", "tls.key=tls", "--disk", f"{data},at=/data")

    def start(*keys):
        words = ("--secret", "TOKEN=token", file, *options, *keys, root.image)
        return rkt_io("run", *words, cwd=tmp_path)

    assert start(f"--disk-key=/data={key_file}").check().stdout == "/data/bin/sh\nword\ntwo\nlines"
    assert "needs --disk-key /data=FILE" in failure(start())
    wrong = generate_key(tmp_path / "wrong")
    assert_one_line(start("--disk-key", f"/data={wrong}"), "cannot unlock", data)


def test_the_most_secrets_arrive_and_one_more_is_refused(configuration, root, tmp_path):
    def start(count):
        names = [f"s{number}" for number in range(count)]
        file = configuration("cat /run/secrets/* | wc -c", tables=f"{OWNER}secret-files = {names}")
        secrets = [f"--secret={name}={tmp_path}/value" for name in names]
        return rkt_io("run", file, *EMULATED, *secrets, root.image)

    (tmp_path / "value").write_text("x")
    assert start(256).check().stdout == "256\n"
    assert "the most is 256" in failure(start(257))


def test_header_must_be_the_one_that_is_signed(configuration, root, data, key_file):
    file = configuration("true", tables=ENCRYPTED.replace("none", "hmac(sha256)") + OWNER)
    options = (*EMULATED, "--disk", f"{data},at=/data", "--disk-key", f"/data={key_file}")
    assert_one_line(rkt_io("run", file, *options, root.image), "cannot unlock", data)


def test_tunnel_gets_a_key_whose_public_half_is_told(configuration, root):
    tunnel = '[wireguard]\naddress = "10.7.0.2/24"\n[[wireguard.peer]]\nallowed-ips = "10.7.0.1"\n'
    file = configuration(
        "ip route get 10.7.0.1", tables=f'{OWNER}{tunnel}public-key="{"B" * 42}E="'
    )
    first, second = (rkt_io("run", file, *EMULATED, "--net", "user", root.image) for _ in range(2))
    assert "dev wg0" in first.check().stdout
    assert re.fullmatch(r"rkt-io-run: .* WireGuard public key is \S{43}=\n", first.stderr)
    assert first.stderr != second.check().stderr
    assert_one_line(rkt_io("run", file, root.image), "[wireguard] needs a network")


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("--cpus 2", "", "--cpus does not go with a configuration"),
        ("--net user", "", "lacks `network = true`"),
        ("--disk x.img,at=/other", "", "has no disk at /other"),
        ("", "true", "the configuration names the program"),
    ],
)
def test_host_chooses_only_devices(configuration, root, before, after, cause):
    words = (*before.split(), root.image, *after.split())
    assert_one_line(rkt_io("run", configuration("true"), *words), cause)


def test_variables_of_the_original_are_not_read(configuration, root, monkeypatch):
    monkeypatch.setenv("SGXLKL_HOSTNAME", "other")
    assert rkt_io("run", configuration("hostname"), *EMULATED, root.image).stdout == "rkt-io\n"


def test_mistake_names_its_line(configuration, root):
    assert "app.toml:3: cpus: " in failure(rkt_io("run", configuration("", "cpus = 0"), root.image))


def test_reference_has_every_key():
    stored = (REPOSITORY / "docs/reference/configuration.md").read_text()
    assert stored == page(), "run `make reference`"
    assert all(row.key in stored for row in settings() if not row.refusal)
