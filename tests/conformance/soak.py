# SPDX-License-Identifier: GPL-2.0
"""One long run of mixed stressors in equal phases, which must not hang, panic or leak."""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rkt_io.host import Error
from support.image import check_image
from support.process import run
from support.runtime import BUILD

from . import stress
from .root import FOLDER, USER
from .sides import patience, start_enclave
from .suite import Verdict

LOG = FOLDER / "results/soak.log"
PHASE_SECONDS = 60
LEAST_PHASES = 4
CPUS = 4

# Each is one stress-ng, with a worker for each name.
GROUPS = (
    "fork exec vfork pthread zombie",
    "mmap mremap vm malloc msync shm",
    "hdd dir rename aiol io-uring inotify",
    "sock udp epoll pipe splice sockpair",
    "futex mq sem sigq timer sigsegv",
)

# By how much a counter may rise between the halves of the run, as caches and pools settle.
ALLOWED_GROWTH = {
    "used KiB": 2048,
    "programs' KiB": 512,
    "slab KiB": 1024,
    "kernel stacks KiB": 512,
    "tasks": 0,
    # Each CPU adds to this count in batches of 32.
    "open files": 32 * CPUS,
    "sockets": 0,
}


def command(group: str) -> list[str]:
    workers = " ".join(f"--{name} 1 {stress.OPTIONS.get(name, '')}" for name in group.split())
    return f"stress-ng {workers} --timeout {PHASE_SECONDS} --verify -v --metrics-brief".split()


def growth(phases: Sequence[Mapping[str, int]], name: str) -> int:
    """Compares the least values, since noise only adds. The first phase fills the caches."""
    values = [phase[name] for phase in phases[1:]]
    half = len(values) // 2
    return min(values[-half:]) - min(values[:half])


def leaks(phases: Sequence[Mapping[str, int]]) -> Iterator[str]:
    for name, allowed in ALLOWED_GROWTH.items():
        if (grown := growth(phases, name)) > allowed:
            yield f"{name} grew by {grown}"


def has_only_late_thread(output: str) -> bool:
    """The pthread stressor does not join a thread that it makes just as its time is up.

    If that starts late, it reads a dead stack frame, and crashes a worker that has done its work.
    """
    deaths = re.findall(r"\((\S+)\) terminated on signal: (\d+)", output)
    has_finished = re.search(rf"metrc: \[\d+\] pthread +\d+ +{PHASE_SECONDS}\.", output)
    return deaths == [("pthread", "11")] and bool(has_finished)


def failed_stressors(number: int, runs: Sequence[tuple[int, str]]) -> Iterator[str]:
    for group, (status, output) in zip(GROUPS, runs, strict=True):
        if stress.judge_output(status * (not has_only_late_thread(output)), output) != Verdict.PASS:
            yield f"phase {number}: stress-ng failed, with status {status}, on {group}"
        for name in group.split():
            if not re.search(rf"metrc: \[\d+\] {name} +[1-9]", output):
                yield f"phase {number}: {name} did no work"


def backtraces(pid: int) -> str:
    steps = ("-ex", "info lkl-tasks", "-ex", "thread apply all bt", "-ex", "lkl-bt all")
    result = run(BUILD / "bin/rkt-io", "gdb", "-batch", *steps, "--attach", str(pid), timeout=300)
    return result.stdout + result.stderr


def run_phases(count: int) -> str:
    plan = {"phases": count, "commands": [command(group) for group in GROUPS], "user": USER}
    driver = Path(__file__).with_name("soak_driver.py").read_text()
    program = ("python3.11", "-c", driver, json.dumps(plan))
    with start_enclave(program, "--cpus", str(CPUS)) as (enclave, scratch):
        for number in range(1, count + 1):
            try:
                enclave.wait_for(f"phase {number} is over", patience(3 * PHASE_SECONDS))
            except Error as error:
                raise Error(f"{error}\n{backtraces(enclave.pid)}") from None
            print(f"soak: phase {number} of {count}", file=sys.stderr)
        output = enclave.wait(patience(PHASE_SECONDS)).check().stdout
        check_image(scratch)
        return output


def soak(count: int) -> tuple[list[str], bool]:
    """The report's lines, and whether all was well."""
    LOG.parent.mkdir(parents=True, exist_ok=True)
    try:
        output = run_phases(count)
    except Error as error:
        LOG.write_text(f"{error}\n")
        return [f"The soak FAILED: it hung or crashed; see {LOG}"], False
    LOG.write_text(output)

    phases = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    counters = [phase["counters"] for phase in phases]
    problems = list(leaks(counters))
    for number, phase in enumerate(phases, 1):
        problems += failed_stressors(number, phase["runs"])
    lines = [f"Soak: {count} phases of {PHASE_SECONDS} s on {CPUS} CPUs, without a hang or a panic"]
    lines += [
        f"  {name}: {counters[1][name]} after phase 2, {counters[-1][name]} at the end, "
        f"growth {growth(counters, name)} (at most {allowed})"
        for name, allowed in ALLOWED_GROWTH.items()
    ]
    lines += [f"  FAILED: {problem}; see {LOG}" for problem in problems]
    return lines, not problems
