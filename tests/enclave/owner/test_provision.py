# SPDX-License-Identifier: GPL-2.0
"""rkt-io provision, against a running enclave. Connections go through a port on loopback."""

import base64
import contextlib
import json
import os
import signal
import socket
import ssl
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from rkt_io.host import Error, run_tool
from rkt_io.images.protection import integrity
from rkt_io.production import channel
from support import built
from support.attesting import (
    EMULATED,
    failure,
    free_port,
    rkt_io,
    sign,
    signed_command,
    verity_image,
)
from support.image import copy_image, create_image
from support.launching import assert_one_line
from support.luks import FAST_KDF, encrypt_image, generate_key
from support.mock_quoting import quoting_service
from support.process import Process, run

SCRIPT = (
    "echo $TOKEN; cat /run/secrets/password; stat -c '%a %u' /run/secrets/password; "
    "ls /data/bin/sh; date +%Y"
)
OUTPUT = "token marker\npassword marker\n400 1000\n/data/bin/sh\n"
PORT = 7000
WAITING = "rkt-io-run: the enclave waits for its keys; send them with `rkt-io provision`\n"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("provision")
    for name in ("owner.pem", "stranger.pem"):
        run_tool("openssl", "genpkey", "-algorithm", "ed25519", "-out", folder / name)
    (folder / "password").write_text("password marker\n")
    (folder / "token").write_text("token marker\r\n")
    plain = create_image(folder / "plain.img", ["busybox"])
    encrypt_image(plain, folder / "data.img", generate_key(folder / "disk.key"))
    text = f"""
        program = "sh"
        arguments = ["-c", "{SCRIPT}"]
        user = 1000
        memory = "256M"
        console = true
        root.verity = "{verity_image(folder / "root.img")}"
        [[disk]]
        at = "/data"
        cipher = "aes-xts-plain64"
        integrity = "none"
        [owner]
        public-key = '''{run_tool("openssl", "pkey", "-pubout", "-in", folder / "owner.pem")}'''
        port = {PORT}
        secret-files = "password"
        secret-variables = "TOKEN"
    """
    with quoting_service() as service:
        (folder / "collateral.json").write_text(json.dumps(service.platform.collateral()))
        yield SimpleNamespace(
            folder=folder,
            text=text,
            bundle=sign(folder, text),
            aesm=service.server_address,
            owner=channel.read_owner_key(folder / "owner.pem"),
            secrets=[(folder / "disk.key").read_bytes(), b"password marker\n", b"token marker"],
        )


@pytest.fixture
def start(app, tmp_path):
    @contextlib.contextmanager
    def start(bundle=app.bundle, aesm=app.aesm, disk=app.folder / "data.img"):
        port = free_port()
        data = copy_image(disk, tmp_path / f"{port}.img")
        options = (*EMULATED, "--aesm", aesm, "-p", f"{port}:{PORT}", "--disk", f"{data},at=/data")
        with Process(signed_command(bundle, app.folder / "root.img", *options)) as enclave:
            enclave.address = ("127.0.0.1", port)
            yield enclave

    return start


def provision(app, address, *, without=None, extra=()):
    options = {
        "owner": ("--owner-key", "owner.pem"),
        "collateral": ("--collateral", "collateral.json"),
        "key": ("--disk-key", "/data/=disk.key"),
        "password": ("--secret", "password=password"),
        "token": ("--secret", "TOKEN=token"),
        "emulated": ("--insecure-accept-emulated",),
    }
    chosen = [word for name, words in options.items() if name != without for word in words]
    target = f"{address[0]}:{address[1]}"
    return rkt_io("provision", app.bundle, target, *chosen, *extra, cwd=app.folder)


def quoted_key(enclave):
    return channel.fetch_quote(enclave.address, 60)[400:432]


def assert_ran(enclave):
    result = enclave.wait().check()
    assert (result.stdout, result.stderr) == (f"{OUTPUT}{time.gmtime().tm_year}\n", WAITING)


def test_only_the_owner_gets_through(app, start):
    with start() as enclave:
        key = quoted_key(enclave)
        assert "is emulated" in failure(provision(app, enclave.address, without="emulated"))
        with socket.create_connection(enclave.address, 60) as stranger:
            stranger.sendall(b"GET / HTTP/1.0\r\n\r\n")
            channel.receive_quote(stranger)
        with pytest.raises(Error, match="the connection to the enclave failed"):
            channel.deliver(enclave.address, key, Ed25519PrivateKey.generate(), app.secrets, 60)
        anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
        with socket.create_connection(enclave.address, 60) as stranger:
            channel.receive_quote(stranger)
            with pytest.raises(OSError), anonymous.wrap_socket(stranger) as session:
                channel.receive(session, 1)

        result = provision(app, enclave.address).check()
        assert base64.b64decode(result.stdout) == key and "protects nothing" in result.stderr
        assert_ran(enclave)


@pytest.mark.parametrize(
    ("cipher", "mode"), [("aes-cbc-essiv:sha256", "none"), ("aegis128-random", "aead")]
)
def test_other_ciphers_open_too(app, start, tmp_path, cipher, mode):
    """The kernel of a bundle has fewer algorithms than that of a debug enclave."""
    plain, key, disk = app.folder / "plain.img", app.folder / "disk.key", tmp_path / "disk.img"
    if mode == "aead":
        disk.touch()
        os.truncate(disk, integrity.image_size(plain.stat().st_size))
        integrity.encrypt(plain, disk, key.read_bytes())
    else:
        encrypt_image(plain, disk, key, options=(*FAST_KDF, "--cipher", cipher))
    text = app.text.replace("aes-xts-plain64", cipher).replace('"none"', f'"{mode}"')
    bundle = sign(tmp_path, text)
    with start(bundle, disk=disk) as enclave:
        signed = SimpleNamespace(bundle=bundle, folder=app.folder)
        provision(signed, enclave.address).check()
        assert_ran(enclave)


def relay(listener, address, seen):
    """Passes one connection on, and keeps what the client sent."""

    def copy(source, target, kept):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                kept.extend(data)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    with listener.accept()[0] as client, socket.create_connection(address, 60) as server:
        answering = threading.Thread(target=copy, args=(server, client, bytearray()))
        answering.start()
        copy(client, server, seen)
        answering.join()


def test_host_cannot_read_redirect_or_replay(app, start):
    with start() as first, start() as second, socket.create_server(("127.0.0.1", 0)) as listener:
        key, other_key, seen = quoted_key(first), quoted_key(second), bytearray()
        assert key != other_key
        with pytest.raises(Error, match="does not have the key in the quote; nothing was sent"):
            channel.deliver(second.address, key, app.owner, app.secrets, 60)

        listener.settimeout(60)
        host = threading.Thread(target=relay, args=(listener, first.address, seen))
        host.start()
        channel.deliver(listener.getsockname(), key, app.owner, app.secrets, 60)
        host.join()
        assert_ran(first)
        assert seen and not any(secret in seen for secret in app.secrets)

        with socket.create_connection(second.address, 60) as replay, contextlib.suppress(OSError):
            replay.sendall(seen)
            while replay.recv(1 << 16):
                pass
        assert quoted_key(second) == other_key
        second.send_signal(signal.SIGINT)
        result = second.wait()
        assert (result.status, result.stdout) == (128 + signal.SIGINT, "")


def test_owner_sets_the_date(app, start, monkeypatch):
    with start() as enclave:
        key = quoted_key(enclave)
        monkeypatch.setattr(time, "time_ns", lambda: 4_000_000_000 * 10**9)
        channel.deliver(enclave.address, key, app.owner, app.secrets, 60)
        assert enclave.wait().check().stdout == f"{OUTPUT}2096\n"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda secrets: [b"wrong", *secrets[1:]], "cannot unlock the disk at /data: wrong key"),
        (lambda secrets: secrets[:-1], "fewer secrets"),
        (lambda secrets: [*secrets, b""], "more secrets"),
    ],
)
def test_only_the_owner_hears_of_a_failure(app, start, change, cause):
    with start() as enclave:
        with pytest.raises(Error, match=f"the enclave has stopped: .*{cause}"):
            channel.deliver(
                enclave.address, quoted_key(enclave), app.owner, change(app.secrets), 60
            )
        result = enclave.wait()
        result.stderr = result.stderr.removeprefix(WAITING)
        assert_one_line(result, "does not tell the host why")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("xts-plain64", "cbc-essiv:sha256", "its cipher is aes-xts-plain64"),
        ('"none"', '"hmac(sha256)"', "its integrity mode is none"),
        ('"none"', '"none"\noffset = "8M"', "its data offset is 16777216"),
        ('"none"', '"none"\nsector-size = 512', "its sector size is 4096"),
    ],
)
def test_disk_must_be_as_signed(app, start, tmp_path, old, new, cause):
    with start(sign(tmp_path, app.text.replace(old, new))) as enclave:
        with pytest.raises(Error, match=cause):
            channel.deliver(enclave.address, quoted_key(enclave), app.owner, app.secrets, 60)
        assert enclave.wait().status == 125


def test_other_enclave_gets_nothing(app, start, tmp_path):
    with start(sign(tmp_path, app.text.replace("user = 1000", "user = 0"))) as enclave:
        key = quoted_key(enclave)
        assert "MRENCLAVE" in failure(provision(app, enclave.address))
        assert quoted_key(enclave) == key


def test_no_quote_ends_the_run(start, tmp_path):
    with start(aesm=tmp_path / "none") as enclave:
        result = enclave.wait()
    assert result.status == 125 and "is aesmd running?" in result.stderr
    assert "the host gave no quote" in result.stderr


@pytest.mark.parametrize(
    ("without", "extra", "cause"),
    [
        ("owner", ("--owner-key", "stranger.pem"), "is not the key of the [owner]"),
        ("owner", ("--owner-key", "disk.key"), "is not a key from"),
        ("key", (), "needs --disk-key /data=FILE"),
        ("token", ("--secret", "TOKEN=plain.img"), "a variable holds no NUL"),
        (None, ("--secret", "LD_PRELOAD=token"), "does not ask for it; it takes password, TOKEN"),
        ("collateral", (), "--collateral --pccs is required"),
        ("collateral", ("--pccs", ""), "is not an http or https URL"),
        (None, ("--accept-tcb", "Revoked"), "is not one of"),
        (None, ("--accept-advisory", "LVI"), "such as INTEL-SA-00334"),
        (None, ("--timeout", "0.2"), "no quote from 127.0.0.1"),
    ],
)
def test_mistakes(app, without, extra, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert cause in failure(provision(app, closed.getsockname(), without=without, extra=extra))


def test_two_disks_may_not_share_a_key(app, tmp_path):
    disk = '[[disk]]\nat = "/more"\ncipher = "aes-xts-plain64"\nintegrity = "none"'
    two = SimpleNamespace(folder=app.folder, bundle=sign(tmp_path, app.text + disk))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for key, cause in (("disk.key", "/data and /more share a key"), ("token", "no quote")):
            extra = ("--disk-key", f"/more={key}", "--timeout", "0.2")
            assert cause in failure(provision(two, closed.getsockname(), extra=extra))


def test_missing_package_is_named(app):
    options = ("--owner-key", "owner.pem", "--collateral", "collateral.json")
    result = run(
        sys.executable, "-S", built("bin/rkt-io"), "provision", app.bundle, "127.0.0.1", *options
    )
    assert "run `rkt-io install-verifier`" in failure(result)
