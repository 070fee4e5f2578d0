# SPDX-License-Identifier: GPL-2.0
"""The TOML file of `rkt-io sign`."""

import random
import tomllib

import pytest
from rkt_io.host import Error
from rkt_io.production.configuration import read_configuration
from rkt_io.production.toml_file import Document, holds

OWNER_KEY = "MCowBQYDK2VwAyEAGb9ECWmEzf6FQbrBZ9w7lshQhqowtrbLDFw4rXAxZuE="
PEER_KEY = "A" * 42 + "E="
FULL = f"""\
program = "server"
arguments = [
    "--port", 6379,  # memroy = 1
    '''two
lines''',
]
workdir = "/data"
user = "nobody"
hostname = "vault"
dns = ["192.0.2.53"]
cpus = 2
memory = "512M"
console = false
[environment]
LANG = "C"
[sysctls]
net.core.somaxconn = 4096
[root]
verity = "{"ab" * 32}"
verity-offset = "64M"
ephemeral = false
[[disk]]
at = "/models"
verity = "{"cd" * 32}"
[[disk]]
at = "/data"
cipher = "aes-xts-plain64"
integrity = "none"
offset = "16M"
sector-size = 4096
read-only = false
[owner]
public-key = "{OWNER_KEY}"
port = 7000
secret-files = ["tls.key"]
secret-variables = ["TOKEN"]
[wireguard]
address = "10.7.0.2/24"
listen-port = 51820
mtu = 1400
allow-untunnelled = [443, "53/udp"]
[[wireguard.peer]]
public-key = "{PEER_KEY}"
allowed-ips = ["10.7.0.1/32", "fd07::/64"]
endpoint = "192.0.2.1:51820"
persistent-keepalive = 25
[sgx]
layout = "sgx2"
xfrm = "avx"
product = 1
security-version = 3
"""


@pytest.fixture
def read(tmp_path):
    def read(old="", new="", text=FULL):
        assert old in text
        (tmp_path / "app.toml").write_bytes(
            text.replace(old, new, 1).encode(errors="surrogateescape")
        )
        return read_configuration(tmp_path / "app.toml")

    return read


def test_every_setting_counts(read):
    changes = [
        *(("server", "other"), ("6379", "6380"), ('workdir = "/data"', ""), ("nobody", "0")),
        *(("vault", "safe"), (".53", ".54"), ("cpus = 2", ""), ("512M", "513M"), ('"C"', '"de"')),
        *(("console = false", "console = true"), ("= 4096", "= 4097"), ("abab", "baba")),
        *(("64M", "65M"), ("ephemeral = false", "ephemeral = true"), ("/models", "/other")),
        *(("cdcd", "dcdc"), ("xts-plain64", "cbc-essiv:sha256"), ("none", "hmac(sha256)")),
        *(('"16M"', '"8M"'), ("size = 4096", "size = 512"), ("only = false", "only = true")),
        *(("Gb9E", "Gb9F"), ("7000", "7001"), ("tls.key", "other"), ("TOKEN", "OTHER")),
        *(("0.2/24", "0.2/16"), ("port = 51820", "port = 1"), ("1400", "1401"), ("/udp", "/tcp")),
        *(("AE=", "EE="), ("/64", "/48"), (":51820", ":1"), ("2.1:", "2.9:"), ("= 25", "= 26")),
        *(
            ("sgx2", "sgx1"),
            ('"avx"', '"sse"'),
            ("product = 1", ""),
            ("version = 3", "version = 4"),
        ),
    ]
    assert len({read(), *(read(*change) for change in changes)}) == 1 + len(changes)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("program", "\ufeff# A comment\nprogram"),
        ('"512M"', "536870912"),
        ('"512M"', '"0.5 GiB"'),
        ("net.core.somaxconn = 4096", '"net.core.somaxconn" = "4096"'),
        ('["192.0.2.53"]', '"192.0.2.53"'),
        ('at = "/data"', 'at = "//data/./"'),
        ("abab", "ABAB"),
        ('offset = "16M"\nsector-size = 4096\nread-only = false\n', ""),
        ("fd07::/64", "fd07::1/64"),
        (
            f'"{OWNER_KEY}"',
            f'"""\n-----BEGIN PUBLIC KEY-----\n{OWNER_KEY}\n-----END PUBLIC KEY-----\n"""',
        ),
    ],
)
def test_spellings_of_one_setting(read, old, new):
    assert read(old, new) == read() == read(text=FULL.replace("\n", "\r\n"))


def test_every_mistyped_key_is_found_on_its_line(read):
    lines, checked = FULL.splitlines(keepends=True), 0
    for index, line in enumerate(lines):
        key = line.lstrip("[").partition(" = " if line[0] != "[" else "]")[0]
        if key[:1].islower() and "'" not in key and key != "net.core.somaxconn":
            text = "".join((*lines[:index], line.replace(key, key + "x", 1), *lines[index + 1 :]))
            name = key.rpartition(".")[2]
            advice = rf"'{name}x'; did you mean {name}\?"
            with pytest.raises(Error, match=f"toml:{index + 1}: .*{advice}"):
                read(text=text)
            checked += 1
    assert checked == 45


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"server"', "server", ":1: Invalid value"),
        ('"server"', '""', ":1: program: expected a program"),
        ('program = "server"\n', "", "toml: the top of the file needs program"),
        ("6379", "1.5", ":2: arguments: expected text"),
        ('"vault"', '"caf\udce9"', ":9: this is not UTF-8"),
        ('"vault"', '"a\\u0000b"', ":9: hostname: text cannot hold a NUL"),
        ("192.0.2.53", "example.org", ":10: dns: expected an address"),
        ("cpus = 2", 'stop-signal = "SIGTREM"', ":11: stop-signal: 'SIGTREM' is not a signal"),
        ("cpus = 2", "reload-signal = 65", ":11: reload-signal: '65' is not a signal"),
        ("cpus = 2", "cpus =\u00a02", ":11: Invalid value, at column 7 (no-break space)"),
        ('"vault"', "\u201cvault\u201d", "(left double quotation mark)"),
        ("cpus = 2", "cpus = 65", ":11: cpus: expected a number from 1 to 64"),
        ("cpus = 2", "cpus = true", ":11: cpus: expected a number"),
        ("cpus = 2", "cpus = 2\ncpus = 3", ":12: Cannot overwrite"),
        ('"512M"', "512", ":12: memory: expected 66 MiB to 1 TiB, not 512 B"),
        ("console = false", 'console = "false"', ":13: console: expected true or false"),
        ("console = false", "network = false", ":13: an [owner] can only be reached"),
        ('LANG = "C"', "LANG = true", ":15: LANG: expected text"),
        ('LANG = "C"', '"A=B" = "C"', ":15: A=B: expected a name without ="),
        (f'verity = "{"ab" * 32}"\n', "", ":18: [root] needs verity"),
        ("abab", "ab", ":19: verity: expected a root hash"),
        ("ephemeral = false", "console = true", ":21: [root] has no key 'console'"),
        ("/models", "/data/", ":26: another disk is mounted at /data"),
        ("/models", "/", ":23: another disk is mounted at /"),
        ("/models", "/a/../b", ":23: at: expected an absolute path"),
        ('"/models"', '"/models"\nread-only = false', ":24: a disk with verity cannot be written"),
        (f'verity = "{"cd" * 32}"\n', "", ":22: the host could change this disk at will"),
        ("aes-xts-plain64", "cipher_null-ecb", ":27: cipher: expected one of"),
        ('integrity = "none"\n', "", ":25: [[disk]] needs integrity"),
        ("none", "aead", ":28: integrity: expected one of none, hmac(sha256)"),
        ("size = 4096", "size = 4000", ":30: sector-size: expected 512"),
        (FULL[FULL.index("[owner]") :], "", ":27: an encrypted disk needs an [owner]"),
        (OWNER_KEY, PEER_KEY, ":33: public-key: expected an Ed25519 public key"),
        ("tls.key", "../key", ":35: secret-files: expected a name"),
        ("TOKEN", "tls.key", ":36: two secrets are called tls.key"),
        ("mtu = 1400", f'private-key = "{PEER_KEY}"', ":40: the enclave makes its own key"),
        (
            "[[wireguard.peer]]",
            "[wireguard.peer]",
            ":42: each peer must start with [[wireguard.peer]]",
        ),
        (PEER_KEY, "A" * 43 + "=", ":43: public-key: expected a key"),
        ("192.0.2.1:", "example.org:", ":45: endpoint: expected a numeric"),
        ("persistent-keepalive = 25", 'preshared-key = ""', ":46: the host can read a bundle"),
    ],
)
def test_mistakes_name_their_line(read, old, new, message):
    with pytest.raises(Error) as error:
        read(old, new)
    assert message in str(error.value)


def test_spellings_of_a_signal(read):
    def with_signal(key, value):
        return read("cpus", f"{key} = {value}\ncpus")

    for spellings in (('"SIGINT"', '"int"', "2", '" 2 "'), ('"SIGRTMIN+3"', '"RTMAX-27"', "37")):
        assert len({with_signal("stop-signal", each) for each in spellings}) == 1
    keys = ("stop-signal", "reload-signal")
    assert len({read(), *(with_signal(key, number) for key in keys for number in (1, 2))}) == 5


LIMITS = {
    "lists": ("a = " + "[" * 1000 + "]" * 1000, "nested over the limit of 16"),
    "tables": ("a = " + "{a = " * 1000 + "1" + "}" * 1000, "nested over the limit of 16"),
    "number": ("a = " + "9" * 5000, "over the limit of 256 characters"),
    "hexadecimal": ("a = 0x" + "f" * 5000, "over the limit of 256 characters"),
    "key": ("a." * 30_000 + "a = 1", "over the limit of 16 parts"),
    "quoted-key": ('"a" . ' * 30_000 + "a = 1", "over the limit of 16 parts"),
    "header": ("[" + "a." * 30_000 + "a]", "over the limit of 16 parts"),
    "name": (f'"{"a" * 5000}".b = 1', "a name is over the limit of 256"),
    "value": (f'a = "{"x" * (128 << 10)}"', "shorter than 128 KiB"),
}


@pytest.mark.parametrize(("line", "cause"), LIMITS.values(), ids=LIMITS)
def test_limits(read, line, cause):
    with pytest.raises(Error, match=f"toml:15: .*{cause}") as error:
        read('LANG = "C"', line)
    assert len(str(error.value)) < 1000


@pytest.mark.parametrize("size", ["9" * 5000, "1" + " " * 500_000 + "x"], ids=["digits", "blanks"])
def test_long_size(read, size):
    with pytest.raises(Error, match=r"toml:12: memory: .* is not a size"):
        read("512M", size)


def test_text_and_comments_count_towards_no_limit(read):
    noise = "[{." * 100 + "9" * 300
    strings = (f'"\\"{noise}"', f"'{noise}\\'", f'"""\n""{noise}\\""""', f"''''{noise}\n'''''")
    with pytest.raises(Error, match=r"toml:14: .*'cpu'"):
        read(
            text=FULL.replace("cpus", "cpu"), old="6379,", new=f"{', '.join(strings)}, # {noise}\n"
        )


def test_finding_a_typo_parses_the_file_twice_at_most(read, monkeypatch):
    parsed, loads = [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: parsed.append(len(text)) or loads(text))
    text = FULL.replace("6379,", '"word",\n' * 2000).replace("product", "prodcut")
    with pytest.raises(Error, match=r"toml:2050: .*did you mean product"):
        read(text=text)
    assert sum(parsed) <= 2 * len(text)


def places(values, place=()):
    if isinstance(values, list) and all(isinstance(item, dict) for item in values):
        values = dict(enumerate(values))
    for step, value in values.items() if isinstance(values, dict) else ():
        yield (*place, step)
        yield from places(value, (*place, step))


@pytest.mark.parametrize("seed", range(20))
def test_every_key_is_placed_at_the_statement_that_makes_it(tmp_path, seed):
    chance, text, first_lines = random.Random(seed), "", {}
    values = ("1.5", "[\n[1],\n[2] # ]\n]", '"""\n[a]\n"""', "{b = [{c = 1}]}", "'#['")
    for _ in range(60):
        key = ".".join(chance.choices(["a", "b", "'c'", '"d.]"'], k=chance.randint(1, 3)))
        statement = chance.choice((f" [{key}]", f"[[{key}]]", f"{key} = {chance.choice(values)}"))
        longer = text + statement + chance.choice(("\n", "\r\n", " # '\n\n"))
        try:
            parsed = tomllib.loads(longer)
        except tomllib.TOMLDecodeError:
            continue
        first_lines = dict.fromkeys(places(parsed), text.count("\n") + 1) | first_lines
        text = longer
    (tmp_path / "app.toml").write_bytes(text.encode())
    document = Document(tmp_path / "app.toml")
    assert len(first_lines) > 10 and all(holds(document.values, place) for place in first_lines)
    assert {place: document.line_of(place) for place in first_lines} == first_lines
