# SPDX-License-Identifier: GPL-2.0
"""The `rkt-io keys` commands, their options and their mistakes."""

import contextlib
import json
import shutil
import signal
import socket

import pytest
from support.attesting import failure, rkt_io, sign
from support.key_service import Server
from support.mock_pccs import mock_pccs
from support.netns import Namespace
from support.process import run
from support.runtime import BUILD, REPOSITORY
from support.simulated_enclave import Refused

SETTINGS = f"""
    program = "app"
    root.verity = "{"ab" * 32}"
    disk = [
        {{at = "/data", integrity = "fresh"}},
        {{at = "/xts", cipher = "aes-xts-plain64", integrity = "none"}},
    ]
    wireguard.address = "10.7.0.2/24"
    wireguard.peer = [{{public-key = "{"A" * 42}E=", allowed-ips = "10.7.0.1/32"}}]
    [owner]
    public-key = "KEY"
    secret-variables = "TOKEN"
    key-service = true
"""


def test_init_add_list_and_retire(tmp_path):
    def keys(name, *arguments):
        return rkt_io("keys", name, "keys", *arguments, cwd=tmp_path)

    assert "`rkt-io keys init` makes one" in failure(keys("list"))
    public_key = keys("init").check().stdout.strip()
    assert "is not empty" in failure(keys("init"))
    assert (tmp_path / "keys").stat().st_mode & 0o777 == 0o700
    text = SETTINGS.replace("KEY", public_key)
    bundle = sign(tmp_path, text)
    for name in ("data", "xts", "token"):
        (tmp_path / name).write_text(f"{name} marker\n")
    given = ("--disk-key=/data=data", "--disk-key=/xts=xts", "--secret=TOKEN=token")

    assert "needs --secret TOKEN=FILE" in failure(keys("add", bundle, "--instance=a", *given[:2]))
    assert "letters, digits" in failure(keys("add", bundle, "--instance=a/b", *given))
    for old, new, cause in (
        ("key-service = true", "", "signed without `key-service = true`"),
        (public_key, public_key[:20] + "AAAA" + public_key[24:], "signed for another [owner]"),
    ):
        other = sign(tmp_path, text.replace(old, new), "other")
        assert cause in failure(keys("add", other, "--instance=a", *given))
    assert keys("list").check().stdout == "{}\n"

    added = keys("add", bundle, "--instance=a", *given).check()
    assert "the disk at /xts is not a fresh one" in added.stderr
    assert keys("add", bundle, "--instance=a").check().stdout == added.stdout
    assert keys("add", bundle, "--instance=b", *given).check().stdout != added.stdout
    (facts,) = json.loads(keys("list", "--instance=a").check().stdout).values()
    assert (facts["state"], facts["wireguard_key"] + "\n") == ("new", added.stdout)
    mrenclave = json.loads(rkt_io("inspect", bundle).stdout)["mrenclave"]
    assert [each["mrenclave"] for each in facts["bundles"]] == [mrenclave]

    assert "no instance called c" in failure(keys("accept", "--instance=c"))
    assert "name the bundle" in failure(keys("retire"))
    assert "no such bundle" in failure(keys("retire", other))
    assert keys("retire", mrenclave[:8].upper()).check().stdout.count("retired: app.signed") == 2
    assert [line.split()[1:3] for line in keys("log", "--instance=b").stdout.splitlines()] == [
        ["b", "added:"],
        ["b", "retired:"],
    ]
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "keys").iterdir()} == {0o600}
    (tmp_path / "keys/state.db").unlink()
    assert "unable to open" in failure(keys("list"))


def test_mistakes_in_serve(service, server, tmp_path):
    listen = ("--listen", server.endpoint)
    for options, cause in (
        ((*listen, *service.evidence), "Address already in use"),
        (("--listen", "localhost", *service.evidence), "lacks its port"),
        (listen, "--collateral --pccs is required"),
        ((*listen, "--collateral", service.path / "ca.pem"), "no usable collateral"),
        ((*listen, *service.evidence, "--certificate-lifetime=90"), "such as 12h or 90d"),
    ):
        assert cause in failure(service.command("serve", *options))


def test_folder_with_another_wrapping_key_gives_nothing(service, app, tmp_path):
    copy = shutil.copytree(service.path, tmp_path / "copy")
    (copy / "wrapping.key").write_bytes(bytes(32))
    assert "does not open" in failure(rkt_io("keys", "list", copy))


def test_every_address_and_a_clean_stop(service, app):
    """It listens in a namespace of its own, and must answer from the address that was asked."""
    enclave = app.start()
    with (
        Namespace() as network,
        Server(service.path, service.evidence, "[::]", network.command()) as server,
    ):
        for family, host in ((socket.AF_INET, "127.0.0.9"), (socket.AF_INET6, "::1")):
            with network.socket(family, socket.SOCK_DGRAM) as udp:
                udp.settimeout(30)
                udp.connect((host, server.address[1]))
                udp.send(enclave.request(6))
                assert not enclave.open(udp.recv(1000)).reason
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(30) == 0


def test_hosts_with_flaws_need_consent(service, server, app):
    usual = service.collateral.read_text()
    service.collateral.write_text(json.dumps(service.platform.collateral("OutOfDate")))
    try:
        with pytest.raises(Refused):
            app.start()
        assert "--accept-tcb OutOfDate" in service.log()[-1]
        with service.server("--accept-tcb", "OutOfDate") as lenient:
            app.enclave().start(lenient.address)
        assert "TCB status is OutOfDate" in service.log()[-1]
    finally:
        service.collateral.write_text(usual)


def test_fetched_collateral_is_kept(service, app, monkeypatch):
    def start():
        app.enclave().start(server.address).anchor(server.address, 5, ends=True)

    with contextlib.ExitStack() as pccs:
        url, asked = pccs.enter_context(mock_pccs(service.platform.collateral(), monkeypatch))
        with Server(service.path, ["--pccs", url, "--insecure-accept-emulated"]) as server:
            start()
            fetched = len(asked)
            start()
            assert 0 < fetched == len(asked)
            pccs.close()
            with service.database.transaction():
                ((text,),) = service.database.rows(
                    "UPDATE collateral SET fetched = 0 RETURNING json"
                )
            assert "pck_certificate_chain" not in text
            start()
            with service.database.transaction():
                service.database.run("DELETE FROM collateral")
            # That is no refusal, so the enclave tries again.
            with pytest.raises(ConnectionError):
                start()
            assert "cannot fetch collateral" in server.output()


@pytest.mark.parametrize("unit", ["rkt-io-keys.service", "rkt-io@.service"])
def test_systemd_takes_the_unit(unit, tmp_path):
    text = (REPOSITORY / "tools/systemd" / unit).read_text()
    path = tmp_path / unit.replace("@", "@app")
    path.write_text(text.replace("ExecStart=", f"ExecStart={BUILD}/bin/"))
    result = run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", path)
    assert (result.status, result.stdout + result.stderr) == (0, "")
