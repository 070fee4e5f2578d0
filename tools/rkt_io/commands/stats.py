# SPDX-License-Identifier: GPL-2.0
"""rkt-io stats: prints a running enclave's counters, as JSON."""

import argparse
import json
import re
import sys
from typing import Any

from ..host import Error, printable
from ..runs import frames, sockets
from ..runs.options import add_door_options, add_name
from . import Commands, add_command

PATIENCE_SECONDS = 10
TEXTS = ("state", "kind", "sgx")
NOT_COUNTERS = (*TEXTS, "image", "bundle", "argument")
SECTOR_SIZE = 512
MAX_SURVEY_SIZE = 1 << 20


class Collector:
    def __init__(self, credit: Any) -> None:
        self.data, self._credit = b"", credit

    def take(self, data: bytes) -> None:
        self.data += data
        if len(self.data) > MAX_SURVEY_SIZE:
            raise Error("the agent in the enclave does not follow the protocol")
        self._credit(frames.OUTPUT, len(data))


def survey(arguments: argparse.Namespace) -> dict[str, str]:
    """The text of some files of the enclave's /proc."""
    from ..runs.door import entered
    from ..runs.session import Session

    with entered(arguments, None if arguments.signed else PATIENCE_SECONDS) as connection:
        session = Session(connection)
        session.connect(frames.OUTPUT, collector := Collector(session.give_credit))
        status, line = session.run([("job", "survey")], None)
    if status:
        raise Error(line)
    parts = collector.data.decode(errors="replace").split("\0")
    return dict(zip(parts[::2], parts[1::2], strict=False))


def counters_of(files: dict[str, str]) -> dict[str, Any]:
    memory = {
        key: int(kib) << 10 for key, kib in re.findall(r"(\w+): +(\d+)", files["/proc/meminfo"])
    }
    load, _, _, tasks, _ = files["/proc/loadavg"].split()
    disks = [line.split()[2:] for line in files["/proc/diskstats"].splitlines()]
    cards = [line.replace(":", " ").split() for line in files["/proc/net/dev"].splitlines()[2:]]
    return {
        "memory_used": memory["MemTotal"] - memory["MemAvailable"],
        "memory_cached": memory["Cached"],
        "load": float(load),
        "tasks": int(tasks.partition("/")[2]),
        "disks": {
            row[0]: {
                "reads": int(row[1]),
                "read_bytes": int(row[3]) * SECTOR_SIZE,
                "writes": int(row[5]),
                "written_bytes": int(row[7]) * SECTOR_SIZE,
            }
            for row in disks
        },
        "nics": {
            row[0]: {
                "rx_bytes": int(row[1]),
                "rx_packets": int(row[2]),
                "tx_bytes": int(row[9]),
                "tx_packets": int(row[10]),
            }
            for row in cards
        },
    }


def from_host(name: str) -> dict[str, Any]:
    try:
        facts = sockets.describe(name, PATIENCE_SECONDS)
    except TimeoutError:
        raise Error(f"{name} does not answer; it may be suspended") from None
    return {key: facts[key][0] for key in TEXTS} | {
        key: json.loads(values[0]) for key, values in facts.items() if key not in NOT_COUNTERS
    }


def run(arguments: argparse.Namespace) -> None:
    counters = from_host(arguments.name) if arguments.via is None else {}
    if arguments.signed or arguments.key or arguments.via is not None:
        counters |= counters_of(survey(arguments))
    elif (counters["kind"], counters["state"]) == ("debug", "running"):
        try:
            counters |= counters_of(survey(arguments))
        except (Error, TimeoutError) as error:
            line = f"only the host's counters: {error}"
            print(f"rkt-io: warning: {printable(line)}", file=sys.stderr)
    print(json.dumps(counters, indent=2))


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "stats",
        "print a running enclave's counters",
        run,
        "Prints JSON. A production enclave adds its own to the host's only for a key of [attach]. "
        "With --via there are only the enclave's.",
    )
    add_name(parser)
    add_door_options(parser)
