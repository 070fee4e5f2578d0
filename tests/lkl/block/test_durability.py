# SPDX-License-Identifier: GPL-2.0
"""What a disk keeps when the run is killed while it writes, and when the host's disk fails.

`make check-kills` raises RKT_IO_KILLS, the number of kills of a fresh disk. The other kinds get a
fifth as many.
"""

import os
import random
import re
import signal
import time
from pathlib import Path

import pytest
from rkt_io.host import Error
from support import built, program
from support.image import MIB, check_image, copy_image, create_image
from support.luks import decrypt_image, encrypt_image, generate_key, make_fresh_image
from support.process import Process
from support.runtime import LOADER, SGX_MODE, Enclave, run_enclave

KILLS = int(os.environ.get("RKT_IO_KILLS", 16))
PIECE = 4096
TRANSACTIONS = 3000

# Each transaction leaves the accounts' sum at 0, and counts itself in two tables.
SCHEMA = """
create table if not exists entries(id integer primary key, body blob);
create index if not exists by_body on entries(substr(body, 1, 40));
create table if not exists accounts(id integer primary key, balance, padding);
insert or ignore into accounts select value, 0, zeroblob(900) from generate_series(0, 99);
"""
TRANSACTION = """begin;
insert into entries values((select -balance + 1 from accounts where id = 0), randomblob({size}));
update accounts set balance = balance - 1 where id = 0;
update accounts set balance = balance + 1 where id = {account};
delete from entries where id <= (select max(id) - 300 from entries);
commit;
select 'committed ' || max(id) || '.' from entries;
"""
WRITE = """
rm -f /log; synced_write-glibc /log < /source &
sqlite3 -bail -cmd "pragma journal_mode = $1" -cmd "pragma synchronous = extra" /db < /work.sql
wait
"""
INSPECT = """
sqlite3 /db 'pragma integrity_check; select sum(balance) from accounts;
    select ifnull(max(id), 0) from entries; select -balance from accounts where id = 0'
touch /log; head -c $1 /log > /dev/shm/kept; head -c $1 /source | cmp - /dev/shm/kept && echo intact
"""


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return generate_key(tmp_path_factory.mktemp("key") / "key")


@pytest.fixture(scope="module")
def images(tmp_path_factory, key):
    """By format. Never write to them."""
    folder, chance = tmp_path_factory.mktemp("durability"), random.Random(1)
    work = "".join(
        TRANSACTION.format(size=chance.randrange(20000), account=chance.randrange(1, 100))
        for _ in range(TRANSACTIONS)
    )
    files = {"/work.sql": work.encode(), "/source": chance.randbytes(16 * MIB)}
    programs = ["busybox", "sqlite3", program("synced_write")]
    plain = create_image(folder / "plain.img", programs, files, free_size=48 * MIB)
    run_enclave(plain, "sqlite3", "/db", SCHEMA).check()
    return {
        "plain": plain,
        "luks": encrypt_image(plain, folder / "luks.img", key),
        "fresh": make_fresh_image(plain, folder / "fresh.img", key),
    }


def start(loader, image, *program, options=(), **variables):
    command = [loader, "--sgx", SGX_MODE, *options, image, *program]
    return Process(command, env=os.environ | variables)


def device_process(run):
    (child,) = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    return int(child)


def kill_while_writing(image, options, chance, committed, loader, **variables):
    """Returns the last transaction, and the bytes of the log, that were confirmed."""
    journal, victim = chance.choice(["delete", "wal"]), chance.choice(["loader", "device"])
    options = (*options, "--cpus", str(chance.randint(1, 2)))
    with start(
        loader, image, "sh", "-c", WRITE, "sh", journal, options=options, **variables
    ) as run:
        run.wait_for("synced")
        run.wait_for(f"committed {committed + chance.randint(1, 12)}.")
        time.sleep(chance.random() / 50)
        device = os.pidfd_open(device_process(run))
        if victim == "device":
            signal.pidfd_send_signal(device, signal.SIGKILL)
        else:
            run.send_signal(signal.SIGKILL)
        os.close(device)
        result = run.wait()

    assert result.status == (125 if victim == "device" else -signal.SIGKILL), result.stderr
    last = int(re.findall(r"committed (\d+)\.", result.stdout)[-1])
    return last, result.stdout.count("synced") * PIECE


def inspect(image, options, confirmed, log_size):
    """Returns the last transaction that the database has."""
    result = run_enclave(image, "sh", "-c", INSPECT, "sh", str(log_size), options=options).check()
    integrity, balance, last, counted, log = result.stdout.split("\n")[:5]

    assert (integrity, balance, log, result.stderr) == ("ok", "0", "intact", "")
    assert int(last) == int(counted) >= confirmed
    return int(last)


@pytest.mark.parametrize("kind", ["plain", "luks", "fresh"])
@pytest.mark.parametrize("drops", [False, True], ids=["keeps writes", "drops unflushed writes"])
def test_kills_lose_nothing_that_was_confirmed(images, key, tmp_path, driver, kind, drops):
    image = copy_image(images[kind], tmp_path / "disk.img")
    options = () if kind == "plain" else ("--key-file", key)
    count = KILLS // 4 if kind == "fresh" else max(KILLS // 20, 2)
    loader = built("tests/faulty-drive-run") if drops else LOADER
    chance, committed = random.Random(f"{kind} {drops} {driver}"), 0

    for seed in range(count):
        cache = ("--host-cache", chance.choice(["on", "on" if drops else "off"]))
        confirmed = kill_while_writing(
            f"{driver}{image}", (*options, *cache), chance, committed, loader, DRIVE_CACHE=str(seed)
        )
        committed = inspect(image, options, *confirmed)

    assert committed >= count
    check_image(decrypt_image(image, tmp_path / "plain.img", key) if options else image)


def test_a_drive_that_ignores_flushes_is_found_out(images, tmp_path, driver):
    image = copy_image(images["plain"], tmp_path / "disk.img")
    lying = {"DRIVE_CACHE": "1", "DRIVE_IGNORES_FLUSH": "1"}
    confirmed = kill_while_writing(
        f"{driver}{image}", (), random.Random(1), 0, built("tests/faulty-drive-run"), **lying
    )

    with pytest.raises((AssertionError, Error)):
        inspect(image, (), *confirmed)


def test_a_host_file_system_that_fills_up_is_an_error(images, tmp_path, driver):
    """The image is sparse, on a tmpfs with 2 MiB to spare."""
    size = images["plain"].stat().st_blocks * 512
    image = tmp_path / "disk.img"
    script = """
        mount -t tmpfs -o size=$1 none "$2" && cp --sparse=always "$3" "$2/disk.img" &&
        mount -o remount,size=$(($(du -k "$2/disk.img" | cut -f1) + 2048))k "$2" && shift 3 && "$@"
    """
    command = ["unshare", "--mount", "--map-root-user", "sh", "-c", script, "sh", str(size + MIB)]
    command += [tmp_path, images["plain"], LOADER, "--sgx", SGX_MODE, f"{driver}{image}"]
    with Process([*command, "sh", "-c", "exec synced_write-glibc /log < /source"]) as run:
        result = run.wait()

    assert result.status == 1
    assert 0 < result.stdout.count("synced") * PIECE <= 2 * MIB
    assert re.search(r"(fsync|write)\(.*\) is -1", result.stderr)
    assert re.search(rf"cannot .*write.* {image}: (No space left|its disk is full)", result.stderr)


@pytest.mark.parametrize("spare_kib", [40, 3000])
def test_a_fresh_disk_keeps_what_was_confirmed_before_the_host_filled_up(
    images, key, tmp_path, driver, spare_kib
):
    small, kept = tmp_path / "small", tmp_path / "kept.img"
    small.mkdir()
    script = """
        image=$1/disk.img kept=$2
        mount -t tmpfs none "$1" && cp --sparse=always "$3" "$image" &&
        mount -o remount,size=$(($(du -k "$image" | cut -f1) + $4))k "$1" && shift 4 && "$@"
        status=$?; cp --sparse=always "$image" "$kept"; exit $status
    """
    command = ["unshare", "--mount", "--map-root-user", "sh", "-c", script, "sh", small, kept]
    command += [images["fresh"], str(spare_kib), LOADER, "--sgx", SGX_MODE, "--key-file", key]
    with Process([*command, f"{driver}{small}/disk.img", "sh", "-c", WRITE, "sh", "wal"]) as run:
        result = run.wait()

    assert result.status == 125 and re.search("No space left|its disk is full", result.stderr)
    assert "altered" not in result.stderr
    last = int([0, *re.findall(r"committed (\d+)\.", result.stdout)][-1])
    assert last or spare_kib < 100
    inspect(kept, ("--key-file", key), last, result.stdout.count("synced") * PIECE)
    check_image(decrypt_image(kept, tmp_path / "plain.img", key))


def test_a_host_that_cannot_sync_is_an_error(images, tmp_path, driver):
    image, flag = copy_image(images["plain"], tmp_path / "disk.img"), tmp_path / "broken"
    loader = built("tests/faulty-drive-run")
    with start(
        loader, f"{driver}{image}", "synced_write-glibc", "/log", DRIVE_BROKEN=str(flag)
    ) as run:
        os.write(run.popen.stdin.fileno(), b"first")
        run.wait_for("synced")
        flag.touch()
        result = run.wait(stdin=b"second")

    assert (result.status, result.stdout.count("synced")) == (1, 1)
    assert "fsync(fd) is -1, not 0 (errno 5)" in result.stderr


def test_a_sync_that_failed_fails_all_later_ones(images, tmp_path, driver):
    """The host's Linux has dropped the data by then, and would report success."""
    data, flag = tmp_path / "data", tmp_path / "broken"
    data.write_bytes(bytes(MIB))
    flag.touch()
    write = "dd if=/dev/zero of=/dev/data count=1 conv=fsync 2> /dev/null; echo status $?"
    root = images["plain"]
    options = ("--read-only", "--disk", f"{driver}{data},at=/dev/data,raw")
    loader = built("tests/faulty-drive-run")
    script = f"{write}; read line; {write}"
    with start(loader, root, "sh", "-c", script, options=options, DRIVE_BROKEN=str(flag)) as run:
        run.wait_for("status")
        flag.unlink()
        assert run.wait(stdin=b"\n").stdout == "status 1\nstatus 1\n"


def test_a_host_that_cannot_read_is_an_error(images, tmp_path, driver):
    image = copy_image(images["plain"], tmp_path / "disk.img")
    script = "exec 3< /source; wc -c < /work.sql; echo ready; read line; cat <&3"
    with Enclave(f"{driver}{image}", "sh", "-c", script, options=["--read-only"]) as enclave:
        enclave.wait_for("ready")
        os.truncate(image, MIB)
        result = enclave.wait(stdin=b"\n")

    assert result.status != 0
    assert "Input/output error" in result.stderr
    assert len(result.stdout_bytes) < 16 * MIB
