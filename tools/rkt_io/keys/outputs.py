# SPDX-License-Identifier: GPL-2.0
"""The last lines of runs that ended badly. They may hold secrets, so they are stored wrapped."""

import time

from ..host import printable
from .audit import timestamp
from .database import Database
from .folder import Folder

# Of a run's last lines; and of an instance's runs, as many as are kept.
PARTS, MOST_RUNS = 16, 10


def label(instance: str, session: bytes, part: int) -> str:
    return f"output {session.hex()}.{part} of {instance}"


def add_part(
    database: Database, folder: Folder, instance: str, session: bytes, part: int, text: bytes
) -> None:
    database.run(
        "INSERT INTO outputs VALUES (?, ?, ?, ?, ?) ON CONFLICT (session, part) DO NOTHING",
        *(instance, session, part, time.time()),
        folder.wrap(text, label(instance, session, part)),
    )


def is_whole(database: Database, session: bytes) -> bool:
    return database.row("SELECT COUNT(*) FROM outputs WHERE session = ?", session) == (PARTS,)


def drop_old(database: Database, instance: str) -> None:
    database.run(
        "DELETE FROM outputs WHERE instance = ? AND session NOT IN (SELECT session FROM outputs"
        " WHERE instance = ? GROUP BY session ORDER BY MAX(time) DESC LIMIT ?)",
        *(instance, instance, MOST_RUNS),
    )


def lines(database: Database, folder: Folder, instance: str | None) -> list[str]:
    """Each run's under a heading, the oldest first. A part that was lost shows as [...]."""
    where, values = ("WHERE instance = ?", [instance]) if instance else ("", [])
    with database.transaction(writes=False):
        rows = database.rows(f"SELECT * FROM outputs {where} ORDER BY time", *values)
    runs: dict[tuple[str, bytes], tuple[float, list[bytes]]] = {}
    for name, session, part, when, wrapped in rows:
        _, parts = runs.setdefault((name, session), (when, [b"[...]"] * PARTS))
        parts[part] = folder.unwrap(wrapped, label(name, session, part))
    found = []
    for (name, _), (when, parts) in runs.items():
        text = b"".join(parts).rstrip(b"\0").decode(errors="replace")
        found.append(f"{timestamp(when)} {name} output:")
        found += [f"  {printable(line.expandtabs())}" for line in text.splitlines()]
    return found
