# SPDX-License-Identifier: GPL-2.0
"""The experiments of CNTR and VMSH: the console, a shell's effect on the program, and its disks."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

from inside import KEYS, at_prompt, attach_command
from rkt_io.values import disk_field
from this_machine import set_cached

from . import reports
from .commands import run
from .disks import Data
from .experiment import Experiment, Panel, Reading
from .peers import enter
from .roots import MAIN, THESIS
from .session import Session
from .storage import fio, random_file
from .systems import DIRECT, NATIVE, Kind

NAME = f"reproduce-{os.getpid()}"
NAMED = replace(DIRECT, options=("--name", NAME))
IDLE = replace(NAMED, name="rkt-io beside an idle shell")
BUSY = replace(NAMED, name="rkt-io beside a busy shell")
BOOT_DISK = replace(NAMED, name="rkt-io, a boot disk", host_cache=True)
ATTACHED_DISK = replace(NAMED, name="rkt-io, an attached disk", host_cache=True)
# As somebody who searches through the tools' files again and again.
SEARCH = "echo go''ing; while :; do grep -r -c nowhere /usr/share > /dev/null; done\n"

CONSOLE = Panel(
    *("t1", "A key's echo", "ms", "key"),
    "VMSH: 0.9 ms, about the same as SSH.",
    lower_is_better=True,
)
BESIDE_FIO = Panel("t2", "fio beside a shell", "MiB/s", "I/O", "VMSH: no effect while attached.")
BESIDE_REDIS = Panel("t3", "Redis beside a shell", "requests/s", "request", "CNTR: no effect.")
PHORONIX = "CNTR: 13 of 20 benchmarks under 1.5 times slower. VMSH: 1.5 times on average."
DISK_RATES = Panel("t4a", "fio and dbench on an attached disk", "MiB/s", "MiB", PHORONIX)
DISK_SQLITE = Panel(
    *("t4b", "SQLite on an attached disk", "ms", "run of speedtest1", PHORONIX),
    lower_is_better=True,
)


def console() -> Experiment:
    def measure(session: Session) -> Iterator[Reading]:
        command = attach_command(NAME, MAIN.image)
        if session.system.kind == Kind.NATIVE:
            command = [*enter(MAIN.folder, session.site.disk.folder), "bash"]
        with at_prompt(command) as keyboard, session.meter(keyboard.pid) as cost:
            echo = keyboard.echo_ms()
        yield Reading(CONSOLE, "bash", echo, KEYS, cost)

    method = (
        f"The median of {KEYS} keys, 5 ms apart, at bash's prompt. A debug enclave has no TLS. "
        "The CPU time includes that of rkt-io attach."
    )
    return Experiment([CONSOLE], method, [NATIVE, NAMED], measure, has_network=False)


@contextlib.contextmanager
def its_shell(session: Session) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if session.system in (IDLE, BUSY):
            keyboard = stack.enter_context(at_prompt(attach_command(NAME, MAIN.image)))
        if session.system == BUSY:
            keyboard.type(SEARCH)
            keyboard.expect("going")
        yield


def effects(quick: bool) -> Iterator[Experiment]:
    seconds, mib, requests = (0.8, 256, 100_000) if quick else (10, 1024, 2_000_000)
    systems = [DIRECT, IDLE, BUSY]
    busy = "The busy shell runs grep over its /usr/share without a pause, on the same CPUs."

    def disk(session: Session) -> Iterator[Reading]:
        with its_shell(session):
            options = "--direct=1 --bs=4k --rw=randread --ioengine=libaio --iodepth=16"
            yield fio(session, BESIDE_FIO, "4 KiB reads", seconds, options)

    method = f"Random direct reads at depth 16, for {seconds} s. {busy}"
    yield Experiment([BESIDE_FIO], method, systems, disk, random_file(mib), has_network=False)

    def redis(session: Session) -> Iterator[Reading]:
        session.serve("redis-server --protected-mode no --save '' --loglevel warning", 6379)
        command = f"redis-benchmark -h {session.ip} -c 50 -n {requests} --csv -t get".split()
        with its_shell(session), session.meter() as cost:
            load = reports.redis_benchmark(session.client(*command), requests)
        yield Reading(BESIDE_REDIS, "GET", load.rate, requests, cost)

    method = f"{requests:,} requests over 50 connections. {busy}"
    yield Experiment([BESIDE_REDIS], method, systems, redis)


def disks(quick: bool) -> Experiment:
    seconds, mib = (1, 128) if quick else (10, 1024)

    def measure(session: Session) -> Iterator[Reading]:
        place = ["--write", "--workdir=/var/lib/cntr/data"]
        if session.system == ATTACHED_DISK:
            image = session.site.work / "attached.img"
            if not image.exists():
                run("cp", "--sparse=never", session.site.disk.image, image)
            set_cached(image, False)
            place = [f"--disk={disk_field(image)},at=/data", "--workdir=/data"]

        def inside(script: str) -> str:
            return run(*attach_command(NAME, THESIS.image, *place, "bash", "-ec", script))

        inside("cat file > /dev/null")
        for case in ("read", "write"):
            with session.meter() as cost:
                report = inside(
                    f"fio --name=job --filename=file --thread --output-format=json --direct=1 "
                    f"--rw={case} --bs=128k --ioengine=libaio --iodepth=16 --end_fsync=1 "
                    f"--clocksource=clock_gettime --disk_util=0 --time_based --runtime={seconds}"
                )
            rate = reports.fio(report).rate
            yield Reading(DISK_RATES, f"fio {case}", rate, rate * seconds, cost)
        with session.meter() as cost:
            rate = reports.dbench(inside(f"dbench --timelimit={2 * seconds} 1"))
        yield Reading(DISK_RATES, "dbench", rate, rate * 2 * seconds, cost)
        with session.meter() as cost:
            report = inside("/opt/speedtest1 --size 10 --journal delete --verify test.db")
        yield Reading(DISK_SQLITE, "all its tests", reports.speedtest1(report, "TOTAL", 1), 1, cost)

    method = (
        "Both sides run in an attached shell, on unencrypted images that the host caches. fio does "
        "direct I/O of 128 KiB at depth 16, and dbench has one client. The CPU time leaves out "
        "`rkt-io attach`, which serves the attached disk."
    )
    data = Data(random_file(mib).script, 256, encrypted=False)
    return Experiment(
        *([DISK_RATES, DISK_SQLITE], method, [BOOT_DISK, ATTACHED_DISK], measure, data),
        has_network=False,
        root=THESIS,
    )


def experiments(quick: bool) -> Iterator[Experiment]:
    yield console()
    yield from effects(quick)
    yield disks(quick)
