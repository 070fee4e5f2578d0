# SPDX-License-Identifier: GPL-2.0
"""Orders to format, the names of instances, and removing one: with simulated enclaves."""

import pytest
from rkt_io.host import Error
from rkt_io.keys import formats, registry
from support.simulated_enclave import IMAGE, Refused, SimulatedEnclave, State, add, made_up_bundle


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def url(request):
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()


def add_blank(service, name, bundle, disk_keys=(), **options):
    registry.add(
        service.database, service.folder, name, bundle, disk_keys, [], formats_disks=True, **options
    )


def asked(service, server, bundle, name, size=128 << 20):
    """An enclave that has had the first answer, and then died."""
    enclave = SimulatedEnclave(service.platform, bundle, name, *[IMAGE] * (len(bundle.disks()) - 1))
    enclave.drive_size = size
    with enclave.connect(server.address) as session:
        enclave.ask(session)
    return enclave


def test_the_order_is_repeated_until_the_first_anchor_and_never_after(service, server):
    bundle = made_up_bundle(service, ("/a", "/b"))
    add_blank(service, "blank", bundle)
    first, second = (asked(service, server, bundle, "blank") for _ in range(2))
    assert first.disk_keys == second.disk_keys and len(set(first.disk_keys)) == 2
    assert len({order[:64] for order in first.orders + second.orders}) == 4
    assert service.facts("blank")["to_format"] == ["/a", "/b"]

    assert second.start(server.address).granted_name == b"blank"
    service.let_leases_run_out()
    add_blank(service, "blank", bundle)
    registry.accept(service.database, "blank", cancel=False)
    later = asked(service, server, bundle, "blank")
    assert (later.orders, later.disk_keys) == ([b"", b""], first.disk_keys)
    registry.accept(service.database, "blank", cancel=True)
    # What the earlier order made is now a fork.
    first.found = [State(b"the first order.", 1)] * 2
    with pytest.raises(Refused, match="FORKED"):
        first.start(server.address)


def test_only_disks_without_a_key_are_ordered(service, server, tmp_path):
    (key := tmp_path / "key").write_text("the owner's")
    one, two = made_up_bundle(service, ("/a",)), made_up_bundle(service, ("/a", "/b", "/c"))
    add(service, "grown", one)
    assert asked(service, server, one, "grown").orders == [b""]
    add_blank(service, "grown", two)
    assert list(map(bool, asked(service, server, two, "grown").orders)) == [False, True, True]
    add_blank(service, "grown", two, [("/c/", key)])
    assert service.facts("grown")["to_format"] == ["/b"]


@pytest.mark.parametrize(("size", "cause"), [(100 << 20, "at least 107 MiB"), (2**64 - 1, "8 TiB")])
def test_a_drive_of_the_wrong_size_is_named(service, server, size, cause):
    add_blank(service, "sized", bundle := made_up_bundle(service))
    with pytest.raises(Refused):
        asked(service, server, bundle, "sized", size)
    assert cause in service.log("sized")[-1]


def test_the_largest_order_fits_an_answer():
    assert len(formats.make_order(bytes(range(64)), formats.MOST_SIZE)) < 12 << 20


def test_a_removed_instance_leaves_its_name_and_nothing_else(service, server):
    add_blank(service, "lost", bundle := made_up_bundle(service))
    stalled = asked(service, server, bundle, "lost")
    running = asked(service, server, bundle, "lost").start(server.address)
    assert "first run `rkt-io keys retire`" in service.command("remove", "--instance=lost").stderr
    service.command("retire", "--instance=lost").check()
    service.command("remove", "--instance=lost").check()
    add_blank(service, "lost", bundle)
    with pytest.raises(Refused, match="SUPERSEDED"):
        running.anchor(server.address, 9)
    old_keys = stalled.disk_keys
    with pytest.raises(Refused, match="REFUSED"):
        stalled.start(server.address)
    new = asked(service, server, bundle, "lost")
    assert new.disk_keys != old_keys and new.orders[0]


def test_instances_share_a_name_only_on_order(service):
    def with_names(*names):
        return made_up_bundle(service, more=f"[tls]\nnames = {list(names)}")

    own, common = with_names("{instance}.db.test"), with_names("{instance}.db.test", "db.test")
    add_blank(service, "db-0", common)
    add_blank(service, "db-1", own)
    for name, bundle in (("db-2", common), ("DB-1", own), ("other", with_names("*.db.test"))):
        with pytest.raises(Error, match="could pass one off as the other"):
            add_blank(service, name, bundle)
    add_blank(service, "db-1", common, shared_names=["db.test"])
    assert "sharing db.test" in service.log("db-1")[-1]
    # An upgrade needs no new order.
    add_blank(service, "db-0", with_names("db.test", "{instance}.db.test"))
    with pytest.raises(Error, match="no such name"):
        add_blank(service, "db-3", own, shared_names=["db.test"])
    with pytest.raises(Error, match="no host name"):
        add_blank(service, "a..b", own)
