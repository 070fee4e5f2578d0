# SPDX-License-Identifier: GPL-2.0
"""Bundles and images that the first release makes, with today's loader and `rkt-io provision`.

`make check-release` builds that release, and names its build folder in RKT_IO_RELEASE.
"""

import json
import os
import sys
from pathlib import Path

import pytest
from rkt_io.host import run_tool
from support import sgx_vector
from support.attesting import EMULATED, failure, free_port, rkt_io, signed_command
from support.launching import assert_one_line
from support.mock_quoting import quoting_service
from support.process import Process, run

RELEASED = Path(os.environ["RKT_IO_RELEASE"], "bin/rkt-io")
SCRIPT = "echo $TOKEN; cat /run/secrets/password; echo start >> /data/log; wc -l < /data/log"


@pytest.mark.parametrize(
    ("flags", "cipher", "integrity"),
    [((), "aes-xts-plain64", "none"), (("--integrity",), "aegis128-random", "aead")],
)
def test_released_bundle_is_provisioned(flags, cipher, integrity, tmp_path):
    def released(*arguments):
        command = ("env", "--unset=PYTHONPATH", "--unset=RKT_IO_BUILD", sys.executable, RELEASED)
        return run(*command, *arguments, cwd=tmp_path, timeout=300).check().stdout.strip()

    run_tool("openssl", "genpkey", "-algorithm", "ed25519", "-out", tmp_path / "owner.pem")
    (tmp_path / "signer.pem").write_bytes(sgx_vector.key())
    (tmp_path / "secret").write_text("marker\n")
    released("image", "create", "data.img", "--size=64M", "--encrypt", *flags, "--key-file=key")
    (tmp_path / "app.toml").write_text(f"""
        program = "busybox"
        arguments = ["sh", "-c", "{SCRIPT}"]
        memory = "256M"
        console = true
        root.verity = "{released("image", "create", "root.img", "--program=busybox", "--verity")}"
        disk = [{{at = "/data", cipher = "{cipher}", integrity = "{integrity}"}}]
        [owner]
        public-key = '''{run_tool("openssl", "pkey", "-pubout", "-in", tmp_path / "owner.pem")}'''
        secret-files = "password"
        secret-variables = "TOKEN"
    """)
    released("sign", "app.toml", "--key=signer.pem", "-o", "app.signed")

    with quoting_service() as service:
        (tmp_path / "collateral.json").write_text(json.dumps(service.platform.collateral()))
        options = (*EMULATED, "--aesm", service.server_address, "--disk", "data.img,at=/data")
        for starts in (1, 2):
            port = free_port()
            command = signed_command("app.signed", "root.img", *options, "-p", f"{port}:51821")
            with Process(command, cwd=tmp_path) as enclave:
                rkt_io(
                    *("provision", "app.signed", f"127.0.0.1:{port}", "--owner-key=owner.pem"),
                    *("--collateral=collateral.json", "--insecure-accept-emulated"),
                    *("--disk-key=/data=key", "--secret=password=secret", "--secret=TOKEN=secret"),
                    cwd=tmp_path,
                ).check()
                assert enclave.wait().check().stdout == f"marker\nmarker\n{starts}\n"

    asking = signed_command("app.signed", "root.img", *options, "--key-service", "127.0.0.1:1")
    assert_one_line(run(*asking, cwd=tmp_path), "signed with `key-service = true`")
    rkt_io("keys", "init", "keys", cwd=tmp_path).check()
    adding = rkt_io("keys", "add", "keys", "app.signed", "--instance=a", cwd=tmp_path)
    assert "signed without `key-service = true`" in failure(adding)
