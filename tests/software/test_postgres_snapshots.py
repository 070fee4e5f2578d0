# SPDX-License-Identifier: GPL-2.0
"""Snapshots that are taken during pgbench restore to a sound database, with all that was done."""

from software.driving import TIMEOUT, shell
from software.postgres import AS_NOBODY, START, STOP, VARIABLES
from support.image import check_image
from support.luks import decrypt_image, make_fresh_image
from support.named import client, own_runs
from support.runtime import Enclave

SNAPSHOTS = 2
CREATE = f"""{VARIABLES}
initdb --auth trust --no-locale --no-sync --data-checksums --wal-segsize 1 > /dev/null
printf '%s\\n' 'shared_buffers = 1MB' 'max_wal_size = 2MB' 'min_wal_size = 2MB' \\
    >> data/postgresql.conf
sync -f data
{START}
pgbench --initialize --quiet 2> /dev/null
psql -qc 'create extension amcheck'
"""
COUNT = "psql -Atc 'select count(*) from pgbench_history'"
# For each line of input, says how many transactions have been confirmed.
WORK = f"""
pgbench --no-vacuum --client 3 --time 100000 > /dev/null &
last=0
while read -r; do
    until (( (count = $({COUNT})) > last + 20 )); do :; done
    kill -0 $!
    echo "<$((last = count))>"
done
"""
# Each transaction adds one amount to all of these.
SUMS = " union ".join(
    f"select sum({column}) from pgbench_{table}"
    for table, column in (
        ("accounts", "abalance"),
        ("branches", "bbalance"),
        ("tellers", "tbalance"),
        ("history", "delta"),
    )
)
CHECK = f"""{START}
grep -q 'automatic recovery' log
pg_amcheck --heapallindexed -t 'pgbench*'
psql -Atc 'select count(*) from ({SUMS}) sums'
{COUNT}
{STOP}
pg_checksums > /dev/null
"""


def test_snapshots_of_a_fresh_disk_restore(tree_image, tmp_path, key_file):
    disk = make_fresh_image(tree_image("postgres"), tmp_path / "disk.img", key_file)
    options, confirmed = (*AS_NOBODY, "--key-file", key_file), {}
    named = (*options, "--cpus", "2", "--name", "db")
    with own_runs(), Enclave(disk, "bash", "-ec", CREATE + WORK, options=named) as run:
        for number in range(SNAPSHOTS):
            run.write("\n")
            run.wait_for(">\n", TIMEOUT)
            copy = tmp_path / f"{number}.img"
            confirmed[copy] = int(run.take_output().strip("<>\n"))
            client("snapshot", "db", copy).check()
        # pgbench has outlived them.
        run.write("\n")
        run.wait_for(">\n", TIMEOUT)

    for copy, count in confirmed.items():
        distinct_sums, found = map(int, shell(copy, CHECK, options=options).stdout.split())
        assert distinct_sums == 1 and found >= count
    check_image(decrypt_image(copy, tmp_path / "plain.img", key_file))
