# SPDX-License-Identifier: GPL-2.0
"""Production enclaves with the key service: starts, kills, old disks, clones and outages."""

import random
import re
import signal
import socket
import time

import pytest
from support.anchored import site_with
from support.attesting import EMULATED, failure, rkt_io, sign, signed_command, verity_image
from support.fresh_format import JOURNAL, FreshDisk, flip
from support.image import copy_image
from support.key_service import CAMPAIGN, key_service, unused_port
from support.launching import assert_one_line, wait_until
from support.process import run
from support.relay import Relay
from support.runtime import LOADER

# It prints each number once that is synced.
WRITER = """
i=$(cat /data/count 2>/dev/null || echo 0)
while i=$((i + 1)); printf %8d $i | dd of=/data/count conv=notrunc,fsync status=none; do
    echo "<$i>"
done
"""
# Below `extra`, SQLite does not sync the removal of its journal, so a crash can undo the commit.
INSERTER = """
sqlite3 /data/db 'create table if not exists t(n integer primary key)'
while sqlite3 /data/db 'pragma synchronous = extra; begin; insert into t values(null); commit;
    select "<" || max(n) || ">" from t'
do :; done
"""
# In a start that nothing interrupts.
TURNS = 8


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    root_hash = verity_image(folder / "root.img", ["busybox", "sqlite3"])
    with site_with(folder, folder / "root.img", root_hash) as made:
        made.bundle = made.sign("app")
        yield made


@pytest.fixture(scope="module")
def service(site):
    return site.service


@pytest.fixture
def app(site, server, tmp_path):
    return site.instance(site.bundle, tmp_path, server.endpoint)


@pytest.fixture
def relay(server):
    with Relay(server.address) as made:
        yield made


def finish(enclave, script=""):
    return enclave.wait(stdin=script.encode()).check().stdout


def run_script(app, script, **changes):
    with app.start(**changes) as enclave:
        return finish(enclave, script)


def reason(app, **changes):
    with app.start(**changes) as enclave:
        return enclave.reason()


def last_number(enclave):
    return int(re.findall(r"<(\d+)>", enclave.wait().stdout)[-1])


def test_starts_and_restarts_need_nobody(service, app):
    with app.start() as enclave:
        script = "cat /run/secrets/password; date +%Y; echo first > /data/file"
        result = enclave.wait(stdin=script.encode()).check()
    assert (result.stdout, result.stderr) == (f"password marker\n{time.gmtime().tm_year}\n", "")
    with app.start() as enclave:
        assert enclave.do("cat /data/file; echo second > /data/file; sync") == "first\n"
        enclave.kill()
    service.let_leases_run_out()
    assert run_script(app, "cat /data/file") == "second\n"
    assert [line.split()[1] for line in service.log(app.name) if "waiting" not in line] == [
        *("added:", "accepted:", "started:", "ended:", "started:", "unclean:", "started:", "ended:")
    ]


def test_old_copy_fork_and_restored_backup(site, service, app, tmp_path):
    run_script(app, "echo monday > /data/file")
    backup = copy_image(app.disk, tmp_path / "backup.img")
    # Reading a disk does not change its state.
    rkt_io("image", "ls", app.disk, "--key-file", site.key).check()
    run_script(app, "echo tuesday > /data/file")
    assert reason(app, disk=backup) == reason(app, disk=site.empty) == "old"
    fork = copy_image(app.disk, tmp_path / "fork.img")
    rkt_io("image", "put", fork, site.folder / "password", "/", "--key-file", site.key).check()
    assert reason(app, disk=fork) == "forked"
    assert run_script(app, "cat /data/file") == "tuesday\n"

    service.command("accept", "--instance", app.name).check()
    assert run_script(app, "cat /data/file", disk=backup) == "monday\n"
    assert reason(app) == "forked"


def test_disks_of_two_instances_cannot_be_swapped(site, server, app, tmp_path):
    """They have the same key, so only the service can tell."""
    other = site.instance(site.bundle, tmp_path, server.endpoint)
    for each in (app, other):
        run_script(each, "touch /data/file")
    assert reason(app, disk=other.disk) == "forked"


def test_altered_disk(app):
    run_script(app, "dd if=/dev/urandom of=/data/file bs=1M count=4")
    run_script(app, "touch /data/other")
    data = bytearray(app.disk.read_bytes())
    used = [at for at in range(0, len(data), 4096) if any(data[at : at + 32])]
    for at in used[-600:-500]:
        data[at] ^= 1
    app.disk.write_bytes(data)
    with app.start() as enclave:
        enclave.write("cat /data/file > /dev/null 2>&1; exit 0\n")
        assert enclave.reason() == "altered"


def test_damage_to_the_newest_commit_is_found_out(site, service, app):
    with app.start() as enclave:
        enclave.do("echo confirmed > /data/file; sync")
        enclave.kill()
    service.let_leases_run_out()
    flip(app.disk, JOURNAL + FreshDisk(app.disk, site.key).record_count - 1)
    assert reason(app) == "old"


def test_disk_that_is_not_fresh_is_refused(site, service, app, tmp_path):
    """It has the right key."""
    other = tmp_path / "xts.img"
    rkt_io("image", "create", other, "--size=32M", "--encrypt=xts", "--key-file", site.key).check()
    with app.start(disk=other) as enclave:
        assert enclave.wait().status == 125
    assert "its integrity mode is none, and must be fresh" in service.log()[-1]


def test_clone_of_a_frozen_enclave(service, app, tmp_path):
    with app.start() as first:
        first.do("echo before > /data/file; sync")
        first.signal_all(signal.SIGSTOP)
        with app.start(disk=copy_image(app.disk, tmp_path / "clone.img")) as clone:
            clone.wait_for("another run holds this instance's lease")
            service.let_leases_run_out()
            assert clone.do("cat /data/file") == "before\n"
            first.write("echo after | dd of=/data/file conv=fsync && echo synced\nsleep 60\n")
            first.signal_all(signal.SIGCONT)
            assert first.reason() == "superseded"
            assert "synced" not in first.wait().stdout
            finish(clone)
    assert reason(app) in ("old", "forked")


def test_flushes_wait_for_a_service_that_is_away(server, app):
    with app.start() as enclave:
        enclave.do("echo one > /data/file; sync")
        server.kill()
        enclave.do("(echo two | dd of=/data/other conv=fsync status=none; echo status $?) &")
        enclave.wait_for("does not answer")
        assert enclave.do("echo 1 > /proc/sys/vm/drop_caches; cat /data/file") == "one\n"
        server.start()
        enclave.wait_for("status 0")
        enclave.wait_for("answers again")
        finish(enclave)


def test_run_can_be_killed_while_the_service_is_away(service, app, relay):
    with app.start(endpoint=relay.endpoint) as enclave:
        enclave.do("trap '' TERM; echo kept > /data/file; sync")
        relay.loss = 1
        enclave.write("exec dd if=/dev/zero of=/data/other count=1 conv=fsync\n")
        enclave.wait_for("does not answer")
        for _ in range(3):
            enclave.send_signal(signal.SIGTERM)
            time.sleep(0.05)
        result = enclave.wait()
    assert result.status == 128 + signal.SIGKILL and "unanchored: " in result.stderr
    service.let_leases_run_out()
    assert run_script(app, "cat /data/file") == "kept\n"


def test_start_waits_for_its_own_service(site, server, app, tmp_path):
    with (
        key_service(tmp_path, site.service.platform) as other,
        other.server() as wrong,
        app.start(endpoint=wrong.endpoint) as enclave,
    ):
        enclave.wait_for("does not have the key that this bundle was signed for")
        wait_until(other.log)
        wrong.kill()
        enclave.wait_for("cannot reach the key service")
        enclave.send_signal(signal.SIGTERM)
        assert enclave.wait().status == 128 + signal.SIGTERM
        assert "signed for another [owner]" in other.log()[0]


def test_several_servers(service, server, app):
    with service.server() as second:
        more = ("--key-service", second.endpoint, "--key-service", f"localhost:{unused_port()}")
        with app.start(*more) as enclave:
            enclave.do("echo 1 > /data/file; sync")
            server.kill()
            enclave.do("echo 2 > /data/file; sync")
            server.start()
            second.kill()
            finish(enclave, "echo 3 > /data/file")


def test_user_network_opens_only_the_services_port(server, app):
    with socket.create_server(("127.0.0.1", 0)) as neighbour:
        ports = f"{server.address[1]} {neighbour.getsockname()[1]}"
        script = f"for p in {ports}; do nc 10.0.2.2 $p -e true 2>/dev/null; echo $?; done"
        assert run_script(app, script) == "0\n1\n"


@pytest.mark.parametrize("victim", ["connection", "service", "enclave"])
def test_death_at_every_message(service, server, app, relay, victim):
    run_script(app, "echo 0 > /data/file", endpoint=relay.endpoint)
    assert relay.turns >= TURNS - 1
    # The last is the verdict, after which the program runs.
    for turn in range(1, TURNS) if CAMPAIGN or victim != "service" else (4, 6):
        relay.acted.clear()
        relay.at_turn, script = turn, f"cat /data/file; echo {turn} >> /data/file"
        enclaves = []
        relay.action = {
            "connection": lambda: None,
            "service": lambda: (server.kill(), server.start()),
            "enclave": lambda enclaves=enclaves: enclaves[0].kill(),
        }[victim]
        with app.start(endpoint=relay.endpoint) as enclave:
            enclaves.append(enclave)
            assert relay.acted.wait(60), turn
            if victim != "enclave":
                assert finish(enclave, script).startswith("0\n")
                continue
        service.let_leases_run_out()
        assert run_script(app, script).startswith("0\n")


def test_sqlite_keeps_each_confirmed_row(service, server, app, relay):
    """The enclave is killed, at times with the service, while datagrams are lost and repeated."""
    chance, confirmed = random.Random(5), 0
    relay.loss, relay.repeats = 0.1, 0.3
    for turn in range(200 if CAMPAIGN else 4):
        service.let_leases_run_out()
        with app.start(endpoint=relay.endpoint) as enclave:
            if confirmed:
                found = enclave.do(
                    "sqlite3 /data/db 'pragma integrity_check; select count(*) from t'"
                )
                assert found.split()[0] == "ok" and int(found.split()[1]) >= confirmed
            enclave.write(INSERTER)
            enclave.wait_for(">")
            time.sleep(chance.uniform(0, 0.3))
            if turn % 4 == 2:
                server.kill()
            enclave.kill()
            confirmed = last_number(enclave)
        if turn % 4 == 2:
            server.start()


@pytest.mark.parametrize("lag", [0, 5])
def test_host_can_take_back_no_more_than_the_lag(site, service, server, relay, lag, tmp_path):
    bundle = site.sign("lagging", more=f"anchor-lag = {lag}")
    app = site.instance(bundle, tmp_path, relay.endpoint)
    with app.start() as enclave:
        enclave.do("printf %8d 0 > /data/count; sync")
        # The lag hides whether that is anchored yet.
        time.sleep(0.3)
        relay.loss = 1
        earlier = copy_image(app.disk, tmp_path / "earlier.img")
        enclave.write("echo '<0>'" + WRITER)
        enclave.wait_for("does not answer")
        enclave.kill()
        confirmed = last_number(enclave)
    assert bool(lag) <= confirmed <= lag
    service.let_leases_run_out()
    assert int(run_script(app, "cat /data/count", disk=earlier, endpoint=server.endpoint)) == 0


def test_upgrade(site, service, app):
    run_script(app, "echo kept > /data/file")
    new = site.sign("new", top='program = "sh"\nenvironment.VERSION = "2"')
    assert reason(app, bundle=new) == "refused"
    service.command("add", new, "--instance", app.name).check()
    script = "echo $VERSION; cat /data/file /run/secrets/password"
    assert run_script(app, script, bundle=new) == "2\nkept\npassword marker\n"
    # Until it is retired, the host may run the old one.
    with app.start() as old:
        old.do("true")
        retired = service.command("retire", site.bundle, "--instance", app.name).check()
        assert "ends its run" in retired.stdout
        old.write("sleep 60\n")
        assert old.reason() == "refused"
    assert reason(app) == "refused" and "is retired" in service.log()[-1]
    assert run_script(app, script, bundle=new) == "2\nkept\npassword marker\n"


def test_only_the_owner_hears_of_a_wrong_key(site, service, app, tmp_path):
    (tmp_path / "wrong").write_text("wrong marker")
    key = f"--disk-key=/data={tmp_path}/wrong"
    service.command("add", site.bundle, "--instance", app.name, key).check()
    with app.start() as enclave:
        assert_one_line(enclave.wait(), "does not tell the host why")
    assert "failed: cannot unlock the disk at /data" in service.log()[-1]


def test_manual_provisioning_is_refused(site):
    line = failure(
        rkt_io(
            *("provision", site.bundle, "127.0.0.1", *site.service.evidence),
            *("--owner-key", site.service.path / "owner.pem"),
        )
    )
    assert "takes its keys only from a key service" in line


def test_mistakes_of_the_host(site, tmp_path):
    disk, address = ("--disk", f"{site.empty},at=/data"), ("--key-service", "127.0.0.1:1")
    for options, cause in (
        ((), "add --key-service HOST:PORT and --instance NAME"),
        (address, "add --instance NAME"),
        (("--instance", "a"), "add --key-service HOST:PORT"),
        ((*address, "--instance", "a b"), "letters, digits"),
        (("--key-service", "localhost", "--instance", "a"), "expected HOST:PORT"),
        (("--key-service", "127.0.0.2:1", "--instance", "a"), "only 127.0.0.1 and ::1"),
        ((*address, "--instance", "a", "--net", "none"), "needs a network"),
    ):
        assert_one_line(
            run(*signed_command(site.bundle, site.root, *EMULATED, *disk, *options)), cause
        )
    plain = sign(tmp_path, f'program = "sh"\nroot.verity = "{"ab" * 32}"')
    for command in (
        signed_command(plain, site.root, *address),
        (LOADER, *address, site.root, "sh"),
    ):
        assert_one_line(
            run(*command), "only for a bundle that was signed with `key-service = true`"
        )
