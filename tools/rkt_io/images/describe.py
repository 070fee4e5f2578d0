# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image ls` and `inspect`: gathers facts about an image and its files, and words them."""

import io
import os
import posixpath
import shlex
import signal
import stat
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ..host import Error, printable
from ..values import FIRST_REAL_TIME_SIGNAL, format_size
from . import start
from .agent import Disk, Missing, agent, usage
from .existing import Image
from .protection.verity import find_tree
from .stream import NANOSECONDS, Entry, read_entries
from .transfer import copy_out

KINDS = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "symlink",
    stat.S_IFCHR: "character-device",
    stat.S_IFBLK: "block-device",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
}


def list_entries(disk: Disk, path: str, *, recursive: bool) -> list[Entry]:
    """The entries in a folder of the image. For a file, that file's own entry."""
    with agent(disk, "tree" if recursive else "folder", path) as (_, stream):
        entries = list(read_entries(stream))
    if entries[0].node.is_folder:
        return entries[1:]
    entries[0].path = posixpath.normpath(path)
    return entries


def entry_facts(entry: Entry) -> dict[str, Any]:
    """An entry as `ls --json` prints it."""
    node = entry.node
    return {
        "path": entry.path,
        "type": KINDS.get(stat.S_IFMT(node.mode)),
        "mode": f"{stat.S_IMODE(node.mode):04o}",
        "uid": node.uid,
        "gid": node.gid,
        "size": entry.size,
        "mtime": node.mtime_ns // NANOSECONDS,
        "target": node.target or None,
        "xattrs": {name: value.hex() for name, value in node.xattrs.items()},
    }


def long_line(entry: Entry) -> str:
    node = entry.node
    size = f"{os.major(node.device)},{os.minor(node.device)}" if node.device else entry.size
    changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(node.mtime_ns // NANOSECONDS))
    name = f"{entry.path} -> {node.target}" if node.is_link else entry.path
    return f"{stat.filemode(node.mode)} {node.uid:5} {node.gid:5} {size:>10} {changed} {name}"


def _read_start(disk: Disk) -> start.Start:
    """The image's start record (see start.py), which is empty if the image has none."""
    record = io.BytesIO()
    try:
        with agent(disk, "contents", start.START_PATH) as (_, stream):
            entry = next(read_entries(stream))
            if not stat.S_ISREG(entry.node.mode) or entry.size > start.MAX_SIZE:
                raise Error(f"{disk.name}: {start.START_PATH} is not a file of at most 1 MiB")
            copy_out(entry, stream, record)
            stream.read()
    except Missing:
        pass
    return start.decode(record.getvalue())


def image_facts(image: Image, disk: Disk | None) -> dict[str, Any]:
    """What `inspect --json` prints. Without `disk`, only what can be seen without the key."""
    facts: dict[str, Any] = {
        "size": image.size,
        "allocated": image.allocated,
        "encryption": None,
        "verity": asdict(tree) if (tree := find_tree(image.path)) else None,
        "file_system": None,
        "start": None,
    }
    if header := image.header:
        facts["encryption"] = {
            "format": f"LUKS{header.version}",
            "cipher": header.cipher,
            "sector_size": header.sector_size,
            "integrity": header.integrity,
            "keys": header.key_count,
        }
        if header.is_fresh:
            facts["encryption"]["disk_size"] = image.stated_size
    if disk:
        facts["file_system"] = asdict(usage(disk))
        record = _read_start(disk)
        facts["start"] = {
            "entrypoint": record.entry_point,
            "cmd": record.command,
            "env": record.variables,
            "workdir": record.workdir or None,
            "user": record.user or None,
            "stop_signal": record.stop_signal or None,
        }
    return facts


def _signal_name(number: int) -> str:
    if number >= FIRST_REAL_TIME_SIGNAL:
        return f"SIGRTMIN+{number - FIRST_REAL_TIME_SIGNAL}"
    return signal.Signals(number).name if number in list(signal.Signals) else str(number)


def _rows(facts: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    yield (
        "Size",
        f"{format_size(facts['size'])}, {format_size(facts['allocated'])} on the host's disk",
    )
    if luks := facts["encryption"]:
        yield (
            "Encryption",
            f"{luks['format']}, {luks['cipher']}, {luks['sector_size']}-byte sectors",
        )
        yield "Integrity", luks["integrity"]
        yield "Keys", str(luks["keys"])
        yield "Disk size", luks.get("disk_size") and format_size(luks["disk_size"])
    else:
        yield "Encryption", "none"
    if tree := facts["verity"]:
        yield "Hash tree", f"at offset {tree['offset']}"
        yield "Root hash", f"{tree['root_hash']}, as the image itself says"
    if not (inside := facts["file_system"]):
        yield "Contents", "pass --key-file to see them"
        return
    used, free = format_size(inside["used_size"]), format_size(inside["free_size"])
    yield "File system", f"{inside['type']}, {used} used, {free} free"
    yield "Inodes", f"{inside['used_inodes']} used, {inside['free_inodes']} free"
    record = facts["start"]
    yield "Entry point", shlex.join(record["entrypoint"])
    yield "Command", shlex.join(record["cmd"])
    yield from (("Variable", setting) for setting in record["env"])
    yield "Workdir", record["workdir"]
    yield "User", record["user"]
    yield "Stop signal", record["stop_signal"] and _signal_name(record["stop_signal"])


def fact_lines(facts: dict[str, Any]) -> list[str]:
    return [printable(f"{label + ':':13}{value}") for label, value in _rows(facts) if value]
