# SPDX-License-Identifier: GPL-2.0
"""The rules of starts and anchors, on both databases, with simulated enclaves."""

import dataclasses
import random

import pytest
from rkt_io.keys import registry
from rkt_io.keys.protocol import REPORT_LABEL
from rkt_io.production import evidence
from rkt_io.production.channel import frame
from rkt_io.production.mock_platform import MockPlatform
from support.key_service import CAMPAIGN
from support.simulated_enclave import (
    IMAGE,
    LeaseHeld,
    Refused,
    State,
    add,
    made_up_bundle,
    quote_for,
)


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def url(request):
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()


def refused(reason):
    return pytest.raises(Refused, match=reason)


def test_start_anchor_and_end(service, server, app):
    first = app.start().anchor(server.address, 7).anchor(server.address, 9, ends=True)
    assert (first.disk_keys, first.files) == ([b"key marker /data"], [b"secret marker"])
    assert service.facts(app.name)["state"] == "ended"
    assert service.facts(app.name)["disks"] == {"/data": {"anchored_commit": 9}}
    app.enclave(first.state(9)).start(server.address, waits=False)
    events = [line.split()[1] for line in service.log(app.name)]
    assert events == ["added:", "accepted:", "started:", "ended:", "started:"]


def test_old_copies_and_forks(service, server, app):
    first = app.start().anchor(server.address, 8)
    for state in (IMAGE, first.state(5), first.state(7)):
        with refused("OLD"):
            app.start(state)
    with refused("FORKED"):
        app.start(State(b"somebody else's.", 100))
    # Commit 9 was durable, though nobody had heard of it.
    second = app.start(first.state(9)).anchor(server.address, 10)
    with refused("OLD"):
        app.start(first.state(9))
    with refused("FORKED"):
        app.start(first.state(10))
    app.start(second.state(10))
    assert "old: the disk at /data is at commit 7, and commit 8 is anchored" in str(service.log())
    assert sum("unclean" in line for line in service.log(app.name)) == 2


def test_run_that_anchored_nothing_leaves_two_states(server, app):
    first = app.start()
    second = app.start(IMAGE)
    with refused("FORKED"):
        app.start(first.state(6))
    app.start(second.state(5))
    with refused("OLD"):
        app.start(IMAGE)


def test_second_copy_waits_and_then_supersedes(service, server, app):
    first = app.start()
    heartbeat = first.request(5)
    first.exchange(server.address, heartbeat)
    with pytest.raises(LeaseHeld):
        app.enclave().start(server.address, waits=False)
    service.let_leases_run_out()
    # A request that is sent again does not keep the lease.
    first.exchange(server.address, heartbeat)
    app.enclave().start(server.address)
    with refused("SUPERSEDED"):
        first.anchor(server.address, 6)
    assert service.facts(app.name)["disks"]["/data"]["anchored_commit"] == 5


def test_late_requests_undo_nothing(service, server, app):
    run = app.start()
    early, late, last = run.request(6), run.request(8), run.request(9, ends=True)
    for request in (late, early, last, last, early):
        run.exchange(server.address, request)
    assert service.facts(app.name)["disks"]["/data"]["anchored_commit"] == 9
    assert service.facts(app.name)["state"] == "ended"


def test_claim_can_be_repeated(service, server, app):
    run = app.start()
    session = run.session
    run.anchor(server.address, 6).start(server.address, waits=False)
    assert run.session == session
    with refused("OLD"):
        app.start(IMAGE)
    run.anchor(server.address, 7, ends=True)
    with refused("REFUSED"):
        run.start(server.address)


def test_of_two_starts_the_later_claim_must_begin_again(service, server, app):
    slow = app.enclave()
    with slow.connect(server.address) as session:
        slow.ask(session)
        quick = app.start()
        service.let_leases_run_out()
        with pytest.raises(ConnectionError):
            slow.claim(session)
    app.start(quick.state(6))


def test_all_disks_or_none(service, server, app):
    bundle = made_up_bundle(service, ("/a", "/b"))
    add(service, "two", bundle)
    first = app.start(IMAGE, IMAGE, bundle=bundle, name="two").anchor(server.address, 6, 8)
    a, b = first.state(7, 0), first.state(8, 1)
    for states, reason in (((a, first.state(7, 1)), "OLD"), ((b, a), "FORKED")):
        with refused(reason):
            app.start(*states, bundle=bundle, name="two")
    app.start(first.state(6, 0), b, bundle=bundle, name="two")


def test_accept_serves_one_start(service, server, app):
    first = app.start().anchor(server.address, 9, ends=True)
    registry.accept(service.database, app.name, cancel=False)
    registry.accept(service.database, app.name, cancel=True)
    with refused("OLD"):
        app.start(first.state(6))
    registry.accept(service.database, app.name, cancel=False)
    app.start(first.state(6))
    with refused("FORKED"):
        app.start(first.state(9))
    assert f"{app.name} accepted: the disk at /data at commit 6, in place of commit 9" in (
        service.log()
    )


def test_upgrade_keeps_disks_and_secrets(service, server, app):
    old = app.start().anchor(server.address, 8)
    # The disk has another number in it.
    bundle = made_up_bundle(service, ("/new", "/data"), 'secret-files = ["more", "token"]')
    add(service, app.name, bundle, more=b"for the new one")
    with refused("OLD"):
        app.start(IMAGE, IMAGE, bundle=bundle)
    (entry,) = registry.retire(service.database, app.name, app.bundle.identity.mrenclave.hex())
    assert "ends its run" in entry.detail
    with refused("REFUSED"):
        old.anchor(server.address, 9)
    with refused("REFUSED"):
        app.start(old.state(8))
    new = app.enclave(IMAGE, old.state(8), bundle=bundle).start(server.address, waits=False)
    assert new.files == [b"for the new one", b"secret marker"]
    new.anchor(server.address, 6, 12)
    assert service.facts(app.name)["disks"]["/data"]["anchored_commit"] == 12


def test_bundle_that_is_retired_while_it_starts(service, server, app):
    run = app.enclave()
    with run.connect(server.address) as session:
        run.ask(session)
        registry.retire(service.database, app.name, "")
        with refused("REFUSED"):
            run.claim(session)


def test_only_the_added_enclave_gets_keys(service, server, app):
    def changed(platform=service.platform, label=REPORT_LABEL, key=None, **fields):
        run = app.enclave()
        identity = dataclasses.replace(app.bundle.identity, **fields)
        run.quote = quote_for(platform, identity, label + (key or run.public_key))
        return run

    for run, cause in (
        (changed(mrenclave=bytes(32)), "was never added"),
        (changed(mrsigner=bytes(32)), "MRSIGNER"),
        (changed(attributes=6), "debug enclave"),
        (changed(label=evidence.REPORT_LABEL), "another purpose"),
        (changed(label=bytes(32)), "the enclave's program"),
        (changed(key=app.enclave().public_key), "does not have the key in its quote"),
        (changed(platform=MockPlatform()), "the quote is not valid"),
        (app.enclave(name="nobody"), "no such instance"),
    ):
        with run.connect(server.address) as session, refused("REFUSED"):
            run.ask(session)
        assert cause in service.log()[-1]
    assert service.facts(app.name)["state"] == "new"


def test_failure_reaches_the_log_in_one_line(service, server, app):
    for _ in range(2):
        run = app.enclave()
        with run.connect(server.address) as session:
            run.ask(session)
            session.sendall(frame(b"wrong key\n\x1b[2J"))
            assert not session.recv(1)
    assert service.log()[-1] == f"{app.name} failed: wrong key\\n\\x1b[2J; from 127.0.0.1 (2 times)"


def test_random_host_never_loses_a_confirmed_commit(server, app):
    """A state is the set of all commits in it. The latest run's newest must always start."""
    chance = random.Random(17)
    contents, confirmed, runs, newest = {IMAGE: frozenset()}, set(), [], {}
    for _ in range(5000 if CAMPAIGN else 150):
        if runs and chance.random() < 0.6:
            run = chance.choice(runs[-3:])
            state = run.state(newest[run].commit + 1)
            contents[state], newest[run] = contents[newest[run]] | {state}, state
            if chance.random() < 0.6 and run is runs[-1]:
                run.anchor(server.address, state.commit)
                confirmed |= contents[state]
            elif run is not runs[-1]:
                with refused("SUPERSEDED"):
                    run.anchor(server.address, state.commit)
            continue
        honest = newest[runs[-1]] if runs else IMAGE
        state = chance.choice([honest, *list(contents)[-4:]])
        try:
            runs.append(app.start(state))
        except Refused:
            assert state != honest
        else:
            assert contents[state] >= confirmed
            newest[runs[-1]] = state
    assert len(runs) > 10 and len(confirmed) > 10
