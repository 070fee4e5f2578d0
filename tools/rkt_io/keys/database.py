# SPDX-License-Identifier: GPL-2.0
"""One interface to SQLite and PostgreSQL: transactions that are durable once they have ended."""

import contextlib
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..host import Error

Row = tuple[Any, ...]

PATIENCE_SECONDS = 10


class Unavailable(Error):
    """The transaction may or may not have happened. The next one connects again."""


class Database(ABC):
    """Statements mark their values with `?`. Threads take turns, a transaction at a time."""

    # Ends a SELECT whose rows must not change until the transaction ends.
    locked: str
    # The type of a key that numbers new rows.
    counter: str
    failures: type[Exception]

    def __init__(self, name: str) -> None:
        self.name = name
        self._lock = threading.Lock()
        self._connection: Any = None
        # Enclaves cannot be blamed for a silence before this, by time.monotonic().
        self.working_since = time.monotonic()

    @abstractmethod
    def _connect(self) -> Any: ...

    @abstractmethod
    def _begin(self, writes: bool) -> None: ...

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    def _dialect(self, statement: str) -> str:
        return statement

    @contextlib.contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        with self._lock:
            try:
                if not self._connection:
                    self._connection = self._connect()
                    self.working_since = time.monotonic()
                try:
                    self._begin(writes)
                    yield
                    self._connection.commit()
                except BaseException:
                    self._connection.rollback()
                    raise
            except self.failures as error:
                self.close()
                # The later lines of PostgreSQL's may quote a row.
                cause = str(error).strip().partition("\n")[0]
                raise Unavailable(f"{self.name}: {cause}") from None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def run(self, statement: str, *values: object) -> None:
        self._connection.execute(self._dialect(statement), values)

    def run_for_each(self, statement: str, rows: Sequence[Row]) -> None:
        if rows:
            self._connection.cursor().executemany(self._dialect(statement), rows)

    def rows(self, statement: str, *values: object) -> list[Row]:
        return list(self._connection.execute(self._dialect(statement), values).fetchall())

    def row(self, statement: str, *values: object) -> Row | None:
        return next(iter(self.rows(statement, *values)), None)


class Sqlite(Database):
    # A transaction that writes has the whole file.
    locked = ""
    counter = "INTEGER PRIMARY KEY"
    failures = sqlite3.Error

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        # Never created here: a database that is gone must not come back empty.
        self._uri = f"{path.absolute().as_uri()}?mode=rw"

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._uri, PATIENCE_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    def _begin(self, writes: bool) -> None:
        self.run("BEGIN IMMEDIATE" if writes else "BEGIN")

    def has_table(self, name: str) -> bool:
        return bool(self.row("SELECT 1 FROM sqlite_master WHERE name = ?", name))


class Postgres(Database):
    locked = " FOR UPDATE"
    counter = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"

    def __init__(self, url: str) -> None:
        import psycopg

        try:
            given = psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.Error:
            # libpq's own message would quote the password.
            raise Error("--database: that URL is not one that PostgreSQL's clients take") from None
        super().__init__(f"the database {given.get('dbname', 'of PostgreSQL')}")
        self.failures = psycopg.Error
        self._settings: dict[str, Any] = {
            "connect_timeout": PATIENCE_SECONDS,
            "tcp_user_timeout": PATIENCE_SECONDS * 1000,
            "keepalives_idle": PATIENCE_SECONDS // 2,
            "target_session_attrs": "read-write",
            **given,
        }

    def _connect(self) -> Any:
        import psycopg

        connection = psycopg.connect(**self._settings)
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        # The second frees the rows that a frozen server has locked.
        for setting in ("statement_timeout", "idle_in_transaction_session_timeout"):
            connection.execute(f"SET {setting} = {PATIENCE_SECONDS * 1000}")
        connection.execute(
            "SELECT set_config('synchronous_commit', 'on', false)"
            " WHERE current_setting('synchronous_commit') <> 'remote_apply'"
        )
        if connection.execute("SHOW fsync").fetchall() != [("on",)]:
            connection.close()
            raise Unavailable(f"{self.name} runs with fsync off, so a crash would permit rollback")
        connection.commit()
        return connection

    def _begin(self, writes: bool) -> None:
        """The first statement does it."""

    def _dialect(self, statement: str) -> str:
        return statement.replace("?", "%s")

    def has_table(self, name: str) -> bool:
        return self.row("SELECT to_regclass(?) IS NULL", name) == (False,)
