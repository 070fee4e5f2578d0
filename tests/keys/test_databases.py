# SPDX-License-Identifier: GPL-2.0
"""Servers that die, several that share PostgreSQL, and the move there."""

import contextlib
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from rkt_io.host import Error
from rkt_io.keys import datagram, storage
from rkt_io.keys.database import Unavailable
from rkt_io.production.mock_platform import MockPlatform
from support.attesting import failure
from support.key_service import CAMPAIGN, Server, key_service
from support.postgres_server import PASSWORD
from support.process import Process, run
from support.simulated_enclave import (
    IMAGE,
    LeaseHeld,
    Refused,
    SimulatedEnclave,
    add,
    made_up_bundle,
)


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="module")
def second(service):
    """Another machine's, with a copy of the folder."""
    copy = shutil.copytree(service.path, service.work / "copy")
    with Server(copy, service.evidence) as running:
        yield running


@pytest.fixture
def local(tmp_path):
    """On SQLite, with the instance `app`."""
    with key_service(tmp_path, MockPlatform()) as service:
        bundle = made_up_bundle(service)
        add(service, "app", bundle)
        service.enclave = lambda found: SimulatedEnclave(service.platform, bundle, "app", found)
        yield service


def anchor_until(enclave, address, first, interrupt):
    """Keeps requests coming while `interrupt` runs. Returns the highest that was confirmed."""
    confirmed = 0
    with socket.socket(type=socket.SOCK_DGRAM) as udp, ThreadPoolExecutor(1) as pool:
        enclave.anchor(address, first)
        udp.settimeout(0.05)
        interruption = pool.submit(interrupt)
        while not interruption.done():
            udp.sendto(enclave.request(first := first + 1), address)
            with contextlib.suppress(TimeoutError):
                answer = enclave.open(udp.recv(datagram.SIZE))
                confirmed = max(confirmed, datagram.COMMITS.unpack(answer.commits)[1])
        interruption.result()
    return confirmed


def test_killed_server_forgets_no_anchor(local):
    with local.server() as server:
        enclave = local.enclave(IMAGE).start(server.address)
        for turn in range(1, 101 if CAMPAIGN else 3):
            confirmed = anchor_until(enclave, server.address, turn << 20, server.kill)
            local.database.close()
            anchored = local.facts("app")["disks"]["/data"]["anchored_commit"]
            assert anchored >= max(confirmed, turn << 20)
            server.start()
        # The holder gets a moment to be heard, however long the service was away.
        local.let_leases_run_out()
        with pytest.raises(LeaseHeld):
            local.enclave(enclave.state(1 << 40)).start(server.address, waits=False)


def test_each_answer_follows_a_sync(local, tmp_path):
    with local.server() as server:
        enclave = local.enclave(IMAGE).start(server.address)
        trace = ("strace", "-fp", str(server.process.pid), "-e", "recvmsg,sendmsg,fdatasync,fsync")
        with Process(trace) as tracer:
            tracer.wait_for("attached")
            for commit in range(6, 16):
                enclave.anchor(server.address, commit)
            server.kill()
            calls = tracer.wait().stderr
    exchanges = calls.split("sendmsg(")[:-1]
    assert len(exchanges) >= 10
    assert sum("sync(" in each.rpartition("recvmsg(")[2] for each in exchanges) >= 10


def test_servers_share_runs(service, server, second, app):
    first = app.start().anchor(second.address, 7).anchor(server.address, 8)
    with pytest.raises(LeaseHeld):
        app.enclave(first.state(8)).start(second.address, waits=False)
    service.let_leases_run_out()
    with pytest.raises(Refused, match="OLD"):
        app.enclave(first.state(7)).start(second.address)
    app.enclave(first.state(8)).start(second.address)
    with pytest.raises(Refused, match="SUPERSEDED"):
        first.anchor(server.address, 9)


def test_claim_and_anchor_race_on_two_servers(service, server, second, app):
    """Either the anchor is confirmed or the start without it is, and never both."""

    def succeeds(step, *arguments):
        with contextlib.suppress(Refused, ConnectionError):
            step(*arguments)
            return True
        return False

    holder, commit = app.start(), IMAGE.commit
    with ThreadPoolExecutor(2) as pool:
        for _ in range(1000 if CAMPAIGN else 25):
            rival = app.enclave(holder.state(commit))
            service.let_leases_run_out()
            with rival.connect(second.address) as session:
                rival.ask(session)
                # With an old number it does not renew the lease, so only the swap decides.
                holder.number = -1
                claimed = pool.submit(succeeds, rival.claim, session)
                anchored = pool.submit(succeeds, holder.anchor, server.address, commit + 1)
                assert claimed.result() != anchored.result()
            holder, commit = (rival, commit) if claimed.result() else (holder, commit + 1)


def test_database_crashes_under_a_run(postgres, service, server, app):
    enclave = app.start()
    confirmed = anchor_until(enclave, server.address, 100, postgres.crash)
    with pytest.raises(ConnectionError):
        app.enclave().start(server.address)
    postgres.start()
    service.database.close()
    assert service.facts(app.name)["disks"]["/data"]["anchored_commit"] >= max(confirmed, 100)
    enclave.anchor(server.address, 1 << 20)
    assert "cannot" in server.output() and PASSWORD not in server.output()


def test_move_takes_the_records_and_fences_the_old_server(postgres, local):
    url = postgres.new_database()
    with local.server() as old:
        enclave = local.enclave(IMAGE).start(old.address).anchor(old.address, 8)
        before = local.command("list").check().stdout, local.command("log").check().stdout
        with local.server("--database", url) as new:
            assert (local.command("list").stdout, local.command("log").stdout) == before
            with pytest.raises(ConnectionError):
                local.enclave(enclave.state(8)).start(old.address)
            enclave.anchor(new.address, 9, ends=True)
            with pytest.raises(Refused, match="OLD"):
                local.enclave(enclave.state(8)).start(new.address)
    empty = postgres.new_database()
    assert "has none of this key service's tables" in failure(
        local.command("list", "--database", empty)
    )


def test_move_that_was_cut_short_is_finished(postgres, local, monkeypatch):
    def fail(*_):
        raise Unavailable("cut")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(storage, "arrive", fail)
        storage.open_database(local.path, local.folder.public_key, postgres.new_database())
    with pytest.raises(Error):
        local.facts("app")
    assert '"app"' in local.command("list").check().stdout


def test_wrong_databases(postgres, url, service, local):
    for wrong, cause in (
        (url, "belongs to another key service"),
        (postgres.url("missing"), '"missing" does not exist'),
        (url.replace(PASSWORD, f"{PASSWORD}x"), "password authentication failed"),
        (url.replace(PASSWORD, f"{PASSWORD}%zz"), "not one that PostgreSQL's clients take"),
        (url.replace("postgresql", "mysql"), "expected a URL such as"),
    ):
        line = failure(local.command("list", "--database", wrong))
        assert cause in line and PASSWORD not in line
    assert local.facts("app")["state"] == "new"
    dump = run("grep", "-rlE", "(key|secret) marker", local.path, postgres.data)
    assert (dump.status, dump.stdout) == (1, "")
