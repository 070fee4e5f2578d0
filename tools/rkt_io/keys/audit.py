# SPDX-License-Identifier: GPL-2.0
"""The audit log. An entry is written in the transaction that it tells of, and holds no secret."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from ..host import printable
from .database import Database
from .storage import LOG_COLUMNS

# Anybody can cause entries before a quote is verified, so only the latest of those are kept.
MOST_FROM_STRANGERS = 1000
MAX_DETAIL_SIZE = 1200
# What an enclave that is restarted in a loop causes.
REPEATING = ("refused", "failed", "waiting")


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True)
class Entry:
    # Empty if none is known.
    instance: str
    event: str
    detail: str
    is_strangers: bool = False

    def __str__(self) -> str:
        return f"{self.instance or '-'} {self.event}: {self.text()}"

    def text(self) -> str:
        return printable(self.detail[:MAX_DETAIL_SIZE])


def record(database: Database, entry: Entry) -> Entry:
    """An entry that only repeats the instance's last entry is counted, and gets its time."""
    same = (entry.event, entry.text(), int(entry.is_strangers))
    last = database.row(
        "SELECT id, event, detail, is_strangers FROM log"
        " WHERE instance = ? ORDER BY id DESC LIMIT 1",
        entry.instance,
    )
    if last and last[1:] == same and entry.event in REPEATING:
        database.run(
            "UPDATE log SET repeats = repeats + 1, time = ? WHERE id = ?", time.time(), last[0]
        )
        return entry
    database.run(
        f"INSERT INTO log ({LOG_COLUMNS}) VALUES (?, ?, ?, ?, 1, ?)",
        *(time.time(), entry.instance, *same),
    )
    if entry.is_strangers:
        database.run(
            "DELETE FROM log WHERE is_strangers = 1 AND id <="
            " (SELECT id FROM log WHERE is_strangers = 1 ORDER BY id DESC LIMIT 1 OFFSET ?)",
            MOST_FROM_STRANGERS,
        )
    return entry


def lines(database: Database, instance: str | None) -> list[str]:
    where, values = ("WHERE instance = ?", [instance]) if instance else ("", [])
    with database.transaction(writes=False):
        rows = database.rows(f"SELECT {LOG_COLUMNS} FROM log {where} ORDER BY time, id", *values)
    return [
        f"{timestamp(when)} {name or '-'} {event}: {detail}"
        + (f" ({repeats} times)" if repeats > 1 else "")
        for when, name, event, detail, repeats, _ in rows
    ]
