# SPDX-License-Identifier: GPL-2.0
"""What a production enclave that ends badly tells its key service, and how that is kept."""

import signal
import socket
import struct

import pytest
from rkt_io.host import Error
from rkt_io.keys import datagram, outputs
from rkt_io.keys.datagram import Message
from support.anchored import site_with
from support.attesting import sign, verity_image
from support.relay import Relay
from support.simulated_enclave import IMAGE, SimulatedEnclave, add, made_up_bundle

# As a server that cannot make sense of a secret file.
PICKY = """
program = "sh"
arguments = ["-c", '''
    seq 2000; read word < /run/secrets/password; echo ready >&2
    printf "bad directive: $word\\033[2J\\n" >&2; exit 3''']
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with site_with(folder, folder / "root.img", verity_image(folder / "root.img")) as made:
        yield made


@pytest.fixture(scope="module")
def service(site):
    return site.service


def silent_bundle(site, name, more):
    return sign(site.folder, site.configuration(PICKY, more).replace("console = true", ""), name)


def stored(service):
    return b"".join(path.read_bytes() for path in service.path.glob("state.db*"))


def test_without_the_setting_only_the_status_is_sent(site, service, server, tmp_path):
    app = site.instance(silent_bundle(site, "quiet", ""), tmp_path, server.endpoint)
    with app.start() as enclave:
        assert enclave.wait().status == 3
    assert service.log(app.name)[-2:] == [
        f"{app.name} failed: status 3",
        f"{app.name} ended: all that it wrote is anchored",
    ]
    assert not outputs.lines(service.database, service.folder, app.name)


def test_a_typo_in_a_secret_can_be_found(site, service, server, tmp_path):
    bundle = silent_bundle(site, "telling", "report-output = true")
    with Relay(server.address) as relay:
        relay.loss = 0.3
        app = site.instance(bundle, tmp_path, relay.endpoint)
        with app.start() as enclave:
            result = enclave.wait()
    assert (result.status, result.stdout) == (3, "") and "marker" not in result.stderr
    assert "failed: status 3; `rkt-io keys log --output`" in service.log(app.name)[-2]
    result = service.command("log", "--output", "--instance", app.name).check()
    heading, *numbers, ready, last = result.stdout.splitlines()
    assert heading.endswith(f"Z {app.name} output:") and len(numbers) > 700
    assert list(map(int, numbers)) == list(range(2001 - len(numbers), 2001))
    assert (ready, last) == ("  ready", "  bad directive: password marker\\x1b[2J")
    assert b"directive" not in stored(service) and "directive" not in server.output()


def test_a_stop_is_no_failure(site, service, server, tmp_path):
    bundle = site.sign("shell", more="report-output = true")
    app = site.instance(bundle, tmp_path, server.endpoint)
    with app.start() as enclave:
        enclave.do("")
        enclave.send_signal(signal.SIGTERM)
        assert enclave.popen.wait(60) == 143
    with app.start() as enclave:
        assert enclave.wait(stdin=b"exec tail /dev/zero").status == 137
    (failure,) = (line for line in service.log(app.name) if " failed: " in line)
    assert "status 137; sh was killed for lack of memory; raise --memory" in failure


def test_report_output_needs_a_key_service(site):
    text = site.configuration(more="report-output = true").replace("key-service = true", "")
    with pytest.raises(Error, match="report-output needs `key-service = true`"):
        sign(site.folder, text, "wrong")


def test_the_end_waits_for_every_part_and_few_runs_are_kept(service, server):
    def send(run, *fields):
        message = Message(*fields)
        udp.sendto(datagram.seal(datagram.REQUEST, run.session, run.key, message), server.address)

    def part(run, number, text):
        send(run, 0, 0, 0, 0, 0, number, b"", text.ljust(datagram.PIECE_SIZE, b"."))

    def end(run, number):
        send(run, number, 1, 9, 0, 0, outputs.PARTS, struct.pack("<2Q", 0, 0), b"why")

    add(service, "parts", bundle := made_up_bundle(service))
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(30)
        for count in range(outputs.MOST_RUNS + 2):
            run = SimulatedEnclave(service.platform, bundle, "parts", IMAGE).start(server.address)
            for number in (*range(2, outputs.PARTS + 1), outputs.PARTS + 1, 2**32 - 1):
                part(run, number, b"")
            end(run, 1)
            part(run, 1, f"run {count}\n".encode())
            part(run, 1, b"again\n")
            end(run, 1 + count % 2)
            answer = run.open(udp.recv(datagram.SIZE))
            assert (answer.number, answer.has_ended) == (1 + count % 2, 1)
    lines = outputs.lines(service.database, service.folder, "parts")
    assert lines[1::3] == [f"  run {count}" for count in range(2, outputs.MOST_RUNS + 2)]
    assert service.log("parts")[-2].startswith("parts failed: status 9; why; ")
