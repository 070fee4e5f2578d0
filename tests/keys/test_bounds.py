# SPDX-License-Identifier: GPL-2.0
"""The service among connections that idle, dawdle or talk nonsense. All are ours, on loopback."""

import base64
import contextlib
import random
import resource
import socket
import ssl

import pytest
from rkt_io.host import Error
from rkt_io.keys import audit, datagram, protocol, starts
from rkt_io.keys.audit import Entry
from rkt_io.production import attested
from rkt_io.production.channel import SIZE, frame
from support.attested_certificate import attested_certificate
from support.key_service import CAMPAIGN
from support.simulated_enclave import IMAGE, Refused, add, made_up_bundle

ROUNDS = 30 if CAMPAIGN else 1


@pytest.fixture
def crowd(server):
    """Opens connections, from an address of loopback, that send so much and then wait."""
    least, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(least, min(most, 8192)), most))
    with contextlib.ExitStack() as closing:

        def connect(data, source="127.0.0.1"):
            made = closing.enter_context(socket.create_connection(server.address, 30, (source, 0)))
            made.sendall(data)
            return made

        yield connect


def is_open(connection):
    connection.setblocking(False)
    try:
        while connection.recv(1 << 16):
            pass
    except BlockingIOError:
        return True
    except ConnectionError:
        pass
    return False


def hangs_up(connection):
    with contextlib.suppress(ConnectionError, ssl.SSLError):
        while connection.recv(1 << 16):
            pass
    return True


def mutate(chance, data):
    changed = bytearray(data)
    for _ in range(chance.choice((1, 1, 2, 8))):
        at = chance.randrange(len(changed) + 1)
        extremes = (b"\0" * 8, b"\xff" * 8, b"\x7f\x80" * 4)
        new = chance.choice((chance.randbytes(8), *extremes))[: chance.choice((0, 1, 1, 2, 4, 8))]
        changed[at : at + chance.choice((len(new), len(new), len(new), 0, 1, 1 << 20))] = new
    return bytes(changed)


def test_start_does_not_wait_for_a_thousand_idle_and_slow_ones(server, app, crowd):
    """They are dropped after a while, so a start that had waited for that would find them gone."""
    whole = protocol.GREETING + frame(app.enclave().quote)
    stalled = [crowd(whole[: (0, 5, 18, 1000, len(whole))[each % 5]]) for each in range(1000)]
    app.start().anchor(server.address, 6)
    assert all(map(is_open, stalled))
    stalled[-1].settimeout(2 * starts.GREETING_SECONDS)
    assert hangs_up(stalled[-1])


def test_full_house_drops_the_oldest_of_the_largest_crowd(server, app, crowd):
    patient = crowd(b"", "127.0.0.2")
    many = [crowd(b"") for _ in range(starts.MOST_STRANGERS + 100)]
    app.start()
    assert is_open(patient) and not any(map(is_open, many[:100])) and all(map(is_open, many[110:]))


def test_sizes_are_refused_before_the_bytes_come(server, app, crowd):
    too_much = SIZE.pack(1 << 20)
    stranger = crowd(protocol.GREETING + too_much)
    stranger.settimeout(starts.GREETING_SECONDS / 2)
    assert hangs_up(stranger)
    for before in (b"", frame(b""), frame(b"") * 2):
        run = app.enclave()
        with run.connect(server.address) as session:
            run.ask(session)
            session.sendall(before + too_much)
            assert hangs_up(session)


def test_fuzzed_conversations(service, server, app):
    """The fixture fails on any exception that the server did not expect."""
    chance, bundle = random.Random(1), made_up_bundle(service, more='[tls]\nnames = "a.test"')
    add(service, "fuzzed", bundle)
    for turn in range(400 * ROUNDS):
        run = app.enclave(bundle=bundle, name="fuzzed")
        run.certificate_request = attested_certificate(service.platform, bundle.identity)[0]
        part = turn % 5
        with contextlib.suppress(Refused, OSError):
            if part == 0:
                with socket.create_connection(server.address, 30) as plain:
                    hello = bytes.fromhex("160303005a020000560303") + chance.randbytes(84)
                    plain.sendall(mutate(chance, protocol.GREETING + frame(b"quote") + hello))
                    plain.shutdown(socket.SHUT_WR)
                    hangs_up(plain)
                continue
            run.quote = mutate(chance, run.quote) if part == 1 else run.quote
            run.instance = mutate(chance, run.instance) if part == 2 else run.instance
            if part == 3:
                run.certificate_request = mutate(chance, run.certificate_request)
            with service.database.transaction():
                service.database.run(
                    "UPDATE instances SET state = 'ended', accepting = 1 WHERE name = 'fuzzed'"
                )
            with run.connect(server.address) as session:
                run.ask(session)
                message = run.claim_message()
                head = mutate(chance, message[:64]) if part == 4 else message[:64]
                session.sendall(head + message[64:])
                socket.socket.shutdown(session, socket.SHUT_WR)
                hangs_up(session)
    log = "\n".join(service.log("fuzzed"))
    for cause in ("started", "certificate", "its claim is not"):
        assert cause in log
    app.start()


def test_fuzzed_datagrams(service, server, app):
    chance, run = random.Random(2), app.start()
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.connect(server.address)
        udp.settimeout(30)
        for _ in range(60 * ROUNDS):
            request = run.request(1000)
            message = datagram.unseal(datagram.REQUEST, run.key, request)
            udp.send(datagram.seal(datagram.ANSWER, run.session, run.key, message))
            for _ in range(50):
                if (changed := mutate(chance, request)) != request:
                    udp.send(changed)
            # Only this is answered.
            udp.send(run.request(IMAGE.commit))
            assert run.open(udp.recv(1000)).number == run.number
        assert service.facts(app.name)["disks"]["/data"]["anchored_commit"] == IMAGE.commit
        for _ in range(500 * ROUNDS):
            plain = mutate(chance, datagram.MESSAGE.pack(*message)[:40])[:40]
            odd = datagram.Message._make(datagram.MESSAGE.unpack(plain.ljust(456, b"\0")))
            udp.send(datagram.seal(datagram.REQUEST, run.session, run.key, odd))
            # One with a size is of the last output. It is answered only if that is whole.
            if odd.size:
                odd = odd._replace(size=0, number=chance.getrandbits(62))
                udp.send(datagram.seal(datagram.REQUEST, run.session, run.key, odd))
            while run.open(udp.recv(1000)).number != odd.number:
                pass


def test_fuzzed_certificates(service, app):
    chance, outcomes = random.Random(3), set()
    der, _ = attested_certificate(service.platform, app.bundle.identity)
    good = attested.parse(der)
    small = good.evidence[:4] + b"\x41q" + good.evidence[-53:]
    for _ in range(5000 * ROUNDS):
        with contextlib.suppress(Error):
            attested.parse(mutate(chance, der[:300]) + der[300:])
        try:
            attested.parse_evidence(mutate(chance, small), good.key_der)
            outcomes.add("good")
        except ValueError as error:
            outcomes.add(str(error))
    assert len(outcomes) == 5


def test_strangers_cannot_fill_the_log(service, server, app):
    before = len(service.log())
    for number in range(100):
        with pytest.raises(Refused):
            app.enclave(name=f"stranger{number}").start(server.address)
    assert len(service.log()) - before < 100
    with service.database.transaction():
        for number in range(2 * audit.MOST_FROM_STRANGERS):
            audit.record(service.database, Entry(f"s{number}", "refused", "a stranger", True))
    assert sum("a stranger" in line for line in service.log()) == audit.MOST_FROM_STRANGERS
    assert service.log(app.name)[0].startswith(f"{app.name} added")


def test_no_secret_is_in_the_log_or_the_database(service, server, app):
    run = app.start().anchor(server.address, 6, ends=True)
    stored = b"".join(path.read_bytes() for path in service.path.glob("state.db*"))
    said = server.output() + service.command("log").stdout + service.command("list").stdout
    assert f"{app.name} ended" in said
    for secret in (*run.disk_keys, *run.files, run.key):
        for form in (secret, secret.hex().encode(), base64.b64encode(secret)[:12]):
            assert form not in stored and form not in said.encode()
