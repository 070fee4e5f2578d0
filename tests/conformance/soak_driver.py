# SPDX-License-Identifier: GPL-2.0
"""Runs in the enclave, as root. Prints a line of JSON after each of the soak's equal phases."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

# What RCU and the work queues have yet to free.
SETTLING_ROUNDS = 3
# The kernel retires a worker that has been idle for 5 s.
RETIRING_SECONDS = 6
# The sockpair stressor opens all that it may, and its writer outruns its reader. 2,048 full pairs
# hold 416 MiB. With more, other stressors are killed for memory, and some report that as a failure.
OPEN_FILES = 4096


def numbers(path: str) -> list[int]:
    return [int(word) for word in Path(path).read_text().split() if word.isdigit()]


def kibibytes(path: Path) -> dict[str, int]:
    lines = map(str.split, path.read_text().splitlines())
    return {words[0].rstrip(":"): int(words[1]) for words in lines if words[-1] == "kB"}


def counters() -> dict[str, int]:
    # The shm stressor leaves one behind if it is stopped at a bad moment.
    for file in Path("/dev/shm").iterdir():
        file.unlink()
    time.sleep(RETIRING_SECONDS)
    for _ in range(SETTLING_ROUNDS):
        os.sync()
        Path("/proc/sys/vm/drop_caches").write_text("3")
        time.sleep(0.5)
    memory = kibibytes(Path("/proc/meminfo"))
    # This script's heap grows by up to 2 MiB at a time.
    own = kibibytes(Path("/proc/self/status"))["RssAnon"]
    return {
        "used KiB": memory["MemTotal"] - memory["MemFree"] - own,
        "programs' KiB": memory["AnonPages"] - own,
        "slab KiB": memory["Slab"],
        "tasks": sum(
            len(os.listdir(folder / "task"))
            for folder in Path("/proc").glob("[0-9]*")
            if (folder / "cmdline").read_bytes() or ") Z " in (folder / "stat").read_text()
        ),
        "kernel stacks KiB": memory["KernelStack"],
        "open files": numbers("/proc/sys/fs/file-nr")[0],
        "sockets": numbers("/proc/net/sockstat")[0],
    }


def phase(commands: list[list[str]], user: int) -> list[tuple[int, str]]:
    # Programs that are started apart run in parallel, unlike the workers that one of them forks.
    running = []
    for number, command in enumerate(commands):
        with open(f"output-{number}", "w") as output:
            running.append(
                subprocess.Popen(command, stdout=output, stderr=output, user=user, group=user)
            )
    return [
        (process.wait(), Path(f"output-{number}").read_text(errors="replace"))
        for number, process in enumerate(running)
    ]


def main() -> None:
    plan = json.loads(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    for number in range(1, plan["phases"] + 1):
        runs = phase(plan["commands"], plan["user"])
        print(json.dumps({"runs": runs, "counters": counters()}))
        print(f"phase {number} is over", flush=True)


if __name__ == "__main__":
    main()
