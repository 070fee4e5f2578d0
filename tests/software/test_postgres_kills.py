# SPDX-License-Identifier: GPL-2.0
"""PostgreSQL on a fresh disk is killed again and again. `make check-kills` raises their number."""

import os
import random
import re
import signal
import time

import pytest
from software.driving import TIMEOUT, shell
from software.postgres import AS_NOBODY, VARIABLES
from support import built
from support.image import check_image
from support.luks import decrypt_image, make_fresh_image
from support.process import Process
from support.runtime import LOADER, SGX_MODE

KILLS = int(os.environ.get("RKT_IO_KILLS", 4))
CLIENTS = 3
KILLS_PER_CHECK = 50
# Each transaction leaves the sum of the balances at 0, and counts itself for its client.
CREATE = f"""{VARIABLES}
initdb --auth trust --no-locale --data-checksums --wal-segsize 1 > /dev/null
echo 'shared_buffers = 1MB' >> data/postgresql.conf
postgres --single -j postgres > /dev/null <<'END'
create table accounts as select id, 0 as balance from generate_series(0, 999) id;
alter table accounts add primary key (id);
create table entries(id serial primary key, body text);
create extension amcheck;
create function transfer(client int) returns text language sql as $$
    insert into entries(body) select string_agg(md5(random()::text), '')
        from generate_series(0, (random() * 300)::int);
    delete from entries where id = currval('entries_id_seq') - 300;
    update accounts set balance = balance - 1 where id = 10 + (select (random() * 900)::int);
    update accounts set balance = balance + 1 where id = client
        returning format('<%s:%s>', client, balance);
$$;
END
for i in $(seq 3000); do
    echo 'select transfer(:client);'
    [ $((i % 40)) != 0 ] || echo 'vacuum entries; checkpoint;'
done > work.sql
"""
# The server says when it is ready, which spares a client that tries again and again.
START = f"""{VARIABLES}
rm -f data/postmaster.pid .s.PGSQL.5432.lock
exec 3< <(exec postgres -k /var/tmp -h '' 2>&1)
server=$!
until [[ $line = *'ready to accept'* ]]; do read -u 3 line; done
cat <&3 >&2 &
psql -Atc "select format('found %s sum %s.', string_agg(balance::text, ' ' order by id)
    filter (where id < {CLIENTS}), sum(balance)) from accounts"
"""
CHECK = "pg_amcheck --heapallindexed --parent-check -t accounts -t entries\n"
WORK = f"for i in $(seq 0 {CLIENTS - 1}); do psql -qAt -v client=$i -f work.sql & done; wait"
STOP = "kill -INT $server; wait $server; pg_checksums > /dev/null"


def assert_kept(output, confirmed):
    *found, total = map(int, re.findall(r"-?\d+", re.search(r"found .*\.", output)[0]))
    assert total == 0 and all(map(int.__ge__, found, confirmed)), (found, confirmed)
    return found


@pytest.mark.parametrize("drops", [False, True], ids=["keeps writes", "drops unflushed writes"])
def test_kills_lose_no_confirmed_commit(tree_image, tmp_path, key_file, drops):
    disk = make_fresh_image(tree_image("postgres"), tmp_path / "disk.img", key_file)
    options = (*AS_NOBODY, "--key-file", key_file)
    shell(disk, CREATE, options=options)
    loader = built("tests/faulty-drive-run") if drops else LOADER
    chance, confirmed = random.Random(drops), [0] * CLIENTS

    for seed in range(KILLS // 2):
        script = START + CHECK * (seed % KILLS_PER_CHECK == 1) + WORK
        image = f"{chance.choice(['', 'uring:'])}{disk}"
        command = [loader, "--sgx", SGX_MODE, *options, f"--cpus={chance.randint(1, 2)}", image]
        variables = os.environ | {"DRIVE_CACHE": str(seed)}
        with Process([*command, "bash", "-ec", script], env=variables) as run:
            # Now and then while it starts or recovers.
            if is_early := seed % 10 == 9:
                time.sleep(chance.random())
            else:
                run.wait_for("<0:", TIMEOUT)
                time.sleep(chance.random() / 10)
            os.killpg(run.pid, signal.SIGKILL)
            result = run.wait()
        assert result.status == -signal.SIGKILL, result
        assert not re.search("ERROR|WARNING|PANIC", result.stderr), result
        if not is_early:
            confirmed = assert_kept(result.stdout, confirmed)
        for client, count in re.findall(r"<(\d):(\d+)>", result.stdout):
            confirmed[int(client)] = int(count)

    assert_kept(shell(disk, START + CHECK + STOP, options=options).stdout, confirmed)
    assert confirmed[0] >= KILLS * 2 // 5
    check_image(decrypt_image(disk, tmp_path / "plain.img", key_file))
