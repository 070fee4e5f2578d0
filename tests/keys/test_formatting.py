# SPDX-License-Identifier: GPL-2.0
"""Production enclaves that format their own disks, on the key service's order."""

import os

import pytest
from cryptography import x509
from rkt_io.host import run_tool
from rkt_io.keys import formats, registry
from support.anchored import site_with
from support.attesting import rkt_io, verity_image
from support.image import MIB, copy_image
from support.launching import digest, wait_until

TOP = 'program = "sh"\nuser = "999:998"'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with site_with(folder, folder / "root.img", verity_image(folder / "root.img")) as made:
        made.bundle = made.sign("app", top=TOP, more='[tls]\nnames = ["{instance}.db.test"]')
        yield made


@pytest.fixture(scope="module")
def service(site):
    return site.service


@pytest.fixture
def app(site, server, tmp_path):
    return site.instance(site.bundle, tmp_path, server.endpoint, formats=True)


def finish(app, script, **changes):
    with app.start(**changes) as enclave:
        return enclave.wait(stdin=script.encode()).check().stdout


def reason(app, **changes):
    with app.start(**changes) as enclave:
        return enclave.reason()


def check_whole(service, app):
    with service.database.transaction(writes=False):
        keys = registry.earlier_secrets(service.database, service.folder, app.name).disk_keys
    (key := app.disk.with_suffix(".key")).write_bytes(keys["/data"])
    rkt_io("image", "check", app.disk, "--key-file", key).check()
    run_tool("cryptsetup", "--disable-locks", "open", "--test-passphrase", "-d", key, app.disk)


def test_a_blank_volume_becomes_the_programs_disk(service, app):
    script = "stat -c %u:%g /data; df -m /data | tail -1; echo secret marker > /data/file"
    owner, usage = finish(app, script).splitlines()
    assert owner == "999:998" and 55 < int(usage.split()[1]) <= 64
    assert finish(app, "cat /data/file") == "secret marker\n"
    assert b"secret marker" not in app.disk.read_bytes()
    events = [line.split()[1] for line in service.log(app.name)]
    assert events[:4] == ["added:", "formatting:", "accepted:", "started:"]
    assert "formatting:" not in events[4:]
    check_whole(service, app)


def test_a_lost_volume_is_not_replaced_by_an_empty_one(app, tmp_path):
    finish(app, "echo data > /data/file")
    assert reason(app, disk=tmp_path / "other.img") == "blank"
    assert not any((tmp_path / "other.img").read_bytes())
    assert finish(app, "cat /data/file") == "data\n"


def test_a_volume_with_anything_on_it_is_left_alone(site, service, app, tmp_path):
    copy_image(site.empty, app.disk)
    with (tmp_path / "late.img").open("wb") as file:
        file.truncate(200 * MIB)
        os.pwrite(file.fileno(), b"another file system", 65600)
    for disk in (app.disk, tmp_path / "late.img"):
        before = digest(disk)
        with app.start(disk=disk) as enclave:
            assert enclave.wait().status == 125
        assert digest(disk) == before and "cannot unlock" in service.log(app.name)[-1]


def test_an_order_that_comes_back_with_the_database_loses_nothing(service, app):
    finish(app, "echo data > /data/file")
    with service.database.transaction():
        service.database.run("DELETE FROM disks WHERE instance = ?", app.name)
        formats.order(service.database, app.name, "/data")
    assert finish(app, "cat /data/file") == "data\n"


@pytest.mark.parametrize("written", [1, 4 * MIB, 8 * MIB, 8 * MIB + 200_000, 8 * MIB + 400_000])
def test_a_kill_while_it_formats(service, app, written):
    with app.start() as enclave:
        wait_until(lambda: app.disk.exists() and app.disk.stat().st_blocks * 512 >= written)
        enclave.kill()
    service.let_leases_run_out()
    assert finish(app, "ls /data; touch /data/file") == "lost+found\n"
    check_whole(service, app)


def test_program_and_certificates_have_the_instances_name(app):
    script = "echo $RKT_IO_INSTANCE; cat /run/secrets/tls/cert.pem /run/secrets/tls/attested.pem"
    name, _, rest = finish(app, script).partition("\n")
    certificates = [f"-----BEGIN{each}" for each in rest.split("-----BEGIN")[1:]]
    assert name == app.name and len(certificates) == 2
    for text in certificates:
        extensions = x509.load_pem_x509_certificate(text.encode()).extensions
        names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        assert names.get_values_for_type(x509.DNSName) == [f"{app.name}.db.test"]
