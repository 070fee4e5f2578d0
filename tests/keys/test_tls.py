# SPDX-License-Identifier: GPL-2.0
"""Attested TLS: the enclave's certificates, their renewal, and `rkt-io verify`."""

import base64
import contextlib
import hashlib
import json
import os
import socket
import ssl
import threading
import time
from datetime import datetime

import cbor2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from rkt_io.images.protection.verity import append_tree
from rkt_io.production import attested
from rkt_io.production.bundle import read_bundle
from support.anchored import site_with
from support.attested_certificate import attested_certificate
from support.attesting import EMULATED, failure, rkt_io
from support.debian_trees import debian_image, on_host
from support.image import copy_image
from support.key_service import RKT_IO, unused_port
from support.process import Process, run

NGINX = b"""
    daemon off; pid /tmp/pid; error_log stderr notice; events {}
    http {
        access_log off;
        client_body_temp_path /tmp; proxy_temp_path /tmp; fastcgi_temp_path /tmp;
        uwsgi_temp_path /tmp; scgi_temp_path /tmp;
        ssl_certificate_key /run/secrets/tls/key.pem;
        server { listen 443 ssl; ssl_certificate /run/secrets/tls/cert.pem; return 200 hello; }
        server { listen 444 ssl; ssl_certificate /run/secrets/tls/attested.pem; return 200 too; }
    }
"""
TOP = 'program = "nginx"\narguments = ["-e", "stderr", "-c", "/nginx.conf"]\nreload-signal = "HUP"'
NAMES = '[tls]\nnames = ["localhost", "127.0.0.1", "*.Example.test"]'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    root = debian_image("servers", folder / "root.img", {"/nginx.conf": NGINX}, 1 << 20)
    with site_with(folder, root, append_tree(root).root_hash) as made:
        made.bundle = made.sign("app", top=TOP, more=NAMES)
        yield made


@pytest.fixture(scope="module")
def service(site):
    return site.service


@contextlib.contextmanager
def nginx(app):
    """Gives its two ports."""
    ports = unused_port(), unused_port()
    with app.start("-p", f"{ports[0]}:443", "-p", f"{ports[1]}:444") as enclave:
        enclave.wait_for("start worker process")
        yield ports


def curl(port, *options, host="localhost"):
    quiet = ("-q", "--silent", "--show-error", "--noproxy", "*")
    address = ("--connect-to", f"::127.0.0.1:{port}", f"https://{host}/")
    return run(*on_host("tools", "curl"), *quiet, *options, *address)


def served(port):
    return x509.load_pem_x509_certificate(ssl.get_server_certificate(("127.0.0.1", port)).encode())


def verify(site, port, bundle=None, evidence=None):
    evidence = evidence or site.service.evidence
    return rkt_io("verify", f"127.0.0.1:{port}", bundle or site.bundle, *evidence)


def test_both_kinds_of_client(site, server, tmp_path):
    trust = ("--cacert", site.service.path / "ca.pem")
    with nginx(site.instance(site.bundle, tmp_path, server.endpoint)) as (port, attested_port):
        for host in ("localhost", "127.0.0.1", "db.example.test"):
            assert curl(port, *trust, host=host).check().stdout == "hello"
        assert curl(port, *trust, host="example.org").status == 60
        assert curl(attested_port, *trust).status == 60
        lifetime = served(port).not_valid_after - datetime.utcnow()
        assert round(lifetime.total_seconds() / 86400) == 90

        pin = verify(site, port).check().stdout.strip()
        assert verify(site, attested_port).check().stdout.strip() == pin
        assert curl(attested_port, "--insecure", "--pinnedpubkey", pin).check().stdout == "too"
        other = site.sign("other", top=TOP, more='[tls]\nnames = "localhost"')
        assert "MRENCLAVE" in failure(verify(site, port, other))
        assert "is emulated" in failure(verify(site, port, evidence=site.service.evidence[:2]))

        certificate = served(attested_port)
    evidence = cbor2.loads(
        certificate.extensions.get_extension_for_oid(attested.EVIDENCE).value.value
    )
    quote, claims = evidence.value
    key = attested.parse(certificate.public_bytes(Encoding.DER)).key_der
    assert evidence.tag == 60000
    assert cbor2.loads(cbor2.loads(claims)["pubkey-hash"]) == [1, hashlib.sha256(key).digest()]
    assert quote[368:432] == hashlib.sha256(claims).digest() + bytes(32)


def test_run_outlasts_its_certificates(site, tmp_path):
    with (
        site.service.server("--certificate-lifetime", "6s") as server,
        nginx(site.instance(site.bundle, tmp_path, server.endpoint)) as (port, _),
    ):
        first, serials = served(port), set()
        trust, deadline = ("--cacert", site.service.path / "ca.pem"), time.monotonic() + 120
        # On a busy machine, such a short certificate may expire on its way.
        while (
            datetime.utcnow() < first.not_valid_after
            or len(serials) < 3
            or curl(port, *trust).stdout != "hello"
        ):
            assert time.monotonic() < deadline
            serials.add(served(port).serial_number)
            time.sleep(0.2)
        verify(site, port).check()


def test_debug_enclave_has_the_same_files(site, tmp_path):
    (tmp_path / "app.toml").write_text(site.configuration(TOP, NAMES))
    port, disk = unused_port(), copy_image(site.empty, tmp_path / "data.img")
    options = (*EMULATED, "-p", f"{port}:443", f"--disk={disk},at=/data")
    secrets = (f"--disk-key=/data={site.key}", f"--secret=password={site.folder}/password")
    with Process([*RKT_IO, "run", tmp_path / "app.toml", *options, *secrets, site.root]) as enclave:
        enclave.wait_for("start worker process")
        assert curl(port, "--insecure").check().stdout == "hello"
        assert "carries no quote" in failure(verify(site, port))


@contextlib.contextmanager
def serving(der, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with open(os.memfd_create("key"), "wb", buffering=0) as file:
        file.write(ssl.DER_cert_to_PEM_cert(der).encode() + attested.private_pem(key))
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")

    def serve():
        with contextlib.suppress(OSError), context.wrap_socket(listener.accept()[0], True) as peer:
            peer.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def test_verify_needs_a_quote_for_the_servers_key(site, tmp_path):
    made_for = site.service.platform, read_bundle(site.bundle).identity
    der, key = attested_certificate(*made_for)
    with serving(der, key) as port:
        verify(site, port).check()
    (tmp_path / "revoked").write_text(json.dumps(site.service.platform.collateral(revoked=True)))
    with serving(der, key) as port:
        evidence = ("--collateral", tmp_path / "revoked", "--insecure-accept-emulated")
        assert "not valid" in failure(verify(site, port, evidence=evidence))
    for changes, cause in (
        ({"evidence": attested.parse(der).evidence}, "it is for another key"),
        ({"quoted": b"what a client asked for"}, "made for another purpose"),
    ):
        with serving(*attested_certificate(*made_for, **changes)) as port:
            assert cause in failure(verify(site, port))
    assert "no TLS from" in failure(verify(site, unused_port()))
    assert "lacks its port" in failure(
        rkt_io("verify", "localhost", site.bundle, "--pccs=http://x")
    )


def test_claims_as_gramine_writes_them():
    """The key, the claims and the report data of gramine-cert.pem, which the Confidential Computing
    Consortium publishes in interoperable-ra-tls. Its quote of 4,734 bytes is left out.
    """
    key = base64.b64decode(
        "MHYwEAYHKoZIzj0CAQYFK4EEACIDYgAEcRdZNJQEViFsAXcNV/idkhdrKMX6APs+48zCvuBzWiZIgxRb"
        "bzy3o9XDY278Qinz5VAExPJ053/4sGEWZonaRfxeGISmuF/QQT5f6KJ87KDvS8u2xMEWZiOM5xRaY+I5"
    )
    start = base64.b64decode("2epgglkSfgMA")[:-2]
    claims = base64.b64decode(
        "AFgzoWtwdWJrZXktaGFzaFgkggFYIFpaWy0XdDMEjp1iQJ0azE7FJsBuKU0J5po2z/k2nkhR"
    )[1:]
    report_data = base64.b64decode("2Gc0Rv4PaELUrw0YLIdR1+lnA5EW3v9fhaQ7LKkMKDEA")[:32] + bytes(32)
    assert attested.parse_evidence(start + bytes(4734) + claims, key) == (bytes(4734), report_data)
