# SPDX-License-Identifier: GPL-2.0
"""The experiments on disks: fio, SQLite and mcrypt."""

from collections.abc import Iterator
from dataclasses import replace

from fairness import FIO_WITH_HUGE_PAGES
from rkt_io.host import Error

from . import reports
from .disks import Data
from .experiment import Experiment, Panel, Reading
from .session import Session
from .systems import DIRECT, NATIVE, ON_DISK, ON_RINGS, Kind, sysctl

THREADS = (1, 2, 4, 8)
ROWS = 5000
STATEMENTS = {
    "insert": f"{ROWS} INSERTs into table with no index",
    "update": f"{ROWS} UPDATES of individual rows",
    "delete": f"{ROWS} DELETEs of individual rows",
}

BANDWIDTH = Panel("1b", "fio bandwidth", "MiB/s", "I/O", "Up to 7 times SCONE and SGX-LKL.")
SCALING = Panel(
    *("5a", "fio by threads", "MiB/s", "I/O", "Linear from 1 to 8 threads."),
    states_free_cores=True,
)
CIPHERS = Panel(
    *("5c", "Sequential writes by AES code", "MiB/s", "I/O"),
    "Accelerated AES is 2.8 times as fast as generic. One-copy gave storage 7%.",
)
SQLITE = Panel(
    *("7a", "SQLite speedtest1", f"ms for {ROWS} rows", "run of speedtest1"),
    "Inserts take 1.7 times as long as native, updates 2.3 times and deletes 1.8 times. "
    "That is 2.0 to 2.8 times as fast as SGX-LKL.",
    lower_is_better=True,
)
WRITES = Panel("r5a", "Repeated writes to one file", "MiB/s", "write", "2.8 times Gramine.")
MCRYPT = Panel("r5c", "mcrypt", "s", "MiB", "3% longer than native.", lower_is_better=True)


def random_file(mib: int, *, free_mib: int = 64, encrypted: bool = True) -> Data:
    return Data(f"head -c {mib}M /dev/urandom >file", free_mib, encrypted)


def fio(session: Session, panel: Panel, case: str, seconds: float, options: str) -> Reading:
    # Gramine has no asynchronous I/O.
    if session.system.kind == Kind.GRAMINE:
        options = options.replace("--ioengine=libaio --iodepth", "--numjobs")
    program = " ".join(FIO_WITH_HUGE_PAGES) if session.system.kind == Kind.NATIVE else "fio"
    with session.meter() as cost:
        report = session.do(
            f"{program} --name=job --filename=file --thread --group_reporting --output-format=json "
            "--invalidate=0 --clocksource=clock_gettime --disk_util=0 --eta=never "
            f"--time_based --runtime={int(seconds * 1000)}ms {options}"
        )
    load = reports.fio(report)
    return Reading(panel, case, load.rate, load.operations, cost)


def experiments(quick: bool) -> Iterator[Experiment]:
    seconds, mib = (0.8, 256) if quick else (10, 1024)
    queued = "--direct=1 --bs=128k --ioengine=libaio --iodepth=16"
    how = f"direct I/O on a file of {mib} MiB, for {seconds} s"

    def bandwidth(session: Session) -> Iterator[Reading]:
        for case in ("read", "write"):
            yield fio(session, BANDWIDTH, case, seconds, f"{queued} --rw={case}")

    method = f"Sequential 128 KiB at depth 16: {how}."
    yield Experiment([BANDWIDTH], method, ON_DISK, bandwidth, random_file(mib), has_network=False)

    def scaling(session: Session) -> Iterator[Reading]:
        for count in THREADS:
            options = f"--direct=1 --bs=4k --rw=randrw --numjobs={count}"
            yield fio(session, SCALING, f"{count} thread{'s' * (count > 1)}", seconds, options)

    by_cpus = [
        replace(DIRECT, name=f"rkt-io --cpus {n}", options=("--cpus", str(n))) for n in THREADS
    ]
    method = f"Random reads and writes of 4 KiB, one at a time in each thread: {how}."
    yield Experiment(
        [SCALING], method, [NATIVE, *by_cpus], scaling, random_file(mib), has_network=False
    )

    def ciphers(session: Session) -> Iterator[Reading]:
        yield fio(session, CIPHERS, "write", seconds, f"{queued} --rw=write")

    systems = [
        NATIVE,
        DIRECT,
        replace(DIRECT, name="rkt-io without one-copy", options=sysctl("one_copy_disk", 0)),
        replace(DIRECT, name="rkt-io with generic AES", options=sysctl("aes_instructions", 0)),
    ]
    method = f"128 KiB at depth 16: {how}."
    yield Experiment([CIPHERS], method, systems, ciphers, random_file(mib), has_network=False)

    yield sqlite(4 if quick else 40)
    yield repeated_writes(0.4 if quick else 5)
    yield mcrypt(32 if quick else 1024)


def sqlite(runs: int) -> Experiment:
    command = "/opt/speedtest1 --size 10 --journal delete --verify test.db"

    def measure(session: Session) -> Iterator[Reading]:
        session.do(command)
        with session.meter() as cost:
            report = session.do(f"for _ in {{1..{runs}}}; do {command}; done")
        for case, test in STATEMENTS.items():
            yield Reading(SQLITE, case, reports.speedtest1(report, test, runs), runs, cost)
        yield Reading(
            SQLITE, "all its tests", reports.speedtest1(report, "TOTAL", runs), runs, cost
        )

    method = (
        f"The mean of {runs} runs, with the journal `delete` and full sync. "
        "Its clock counts whole milliseconds."
    )
    return Experiment([SQLITE], method, ON_DISK, measure, has_network=False)


def repeated_writes(seconds: float) -> Experiment:
    def measure(session: Session) -> Iterator[Reading]:
        for size in ("256", "4k", "64k", "1m"):
            options = f"--rw=write --bs={size} --end_fsync=1"
            yield fio(session, WRITES, f"{size.upper()}B", seconds, options)

    method = (
        f"fio writes over an unencrypted file of 16 MiB for {seconds} s, through the page cache, "
        "and syncs it once."
    )
    data = random_file(16, encrypted=False)
    return Experiment([WRITES], method, ON_RINGS, measure, data, has_network=False)


def mcrypt(mib: int) -> Experiment:
    def measure(session: Session) -> Iterator[Reading]:
        session.do("rm -f file.nc; mcrypt -k secret -q </dev/null >/dev/null")
        with session.meter() as cost:
            report = session.do("""
                start=$EPOCHREALTIME; mcrypt -k secret -q file; sync file.nc
                echo $start $EPOCHREALTIME $(stat -c %s file.nc)
            """)
        start, end, size = map(float, report.split())
        if size < mib << 20:
            raise Error(f"mcrypt wrote only {size:.0f} bytes")
        yield Reading(MCRYPT, f"{mib} MiB", end - start, mib, cost)

    method = "Encrypts an uncached file on an unencrypted disk, and syncs the result."
    data = random_file(mib, free_mib=mib * 11 // 10, encrypted=False)
    return Experiment([MCRYPT], method, ON_RINGS, measure, data, has_network=False)
