# SPDX-License-Identifier: GPL-2.0
"""The service's tables, and where they are: in its folder, or in PostgreSQL once they have moved.

Two databases that both served would each accept a copy of a disk. So a move takes the tables out of
the folder before PostgreSQL has them, and leaves only its address there.
"""

from pathlib import Path

from ..host import Error
from .database import Database, Postgres, Sqlite

LOCAL_FILE = "state.db"
VERSION = 1

TABLES = {
    "service": "version INTEGER NOT NULL, owner BYTEA NOT NULL",
    # With the lease. Whoever changes anything of an instance's locks its row first. `state` is
    # new, running, ended or retired. `number` is the holder's last request, and `heard` its time.
    "instances": """
        name TEXT PRIMARY KEY, tunnel_key BYTEA NOT NULL, accepting INTEGER NOT NULL,
        state TEXT NOT NULL, session BYTEA UNIQUE, bundle TEXT, number BIGINT NOT NULL,
        heard DOUBLE PRECISION NOT NULL, serial INTEGER NOT NULL, renew_at DOUBLE PRECISION""",
    "bundles": """
        instance TEXT NOT NULL, mrenclave TEXT NOT NULL, file TEXT NOT NULL,
        added DOUBLE PRECISION NOT NULL, retired INTEGER NOT NULL, needs TEXT NOT NULL,
        secrets BYTEA NOT NULL, PRIMARY KEY (instance, mrenclave)""",
    # `place` is where it is mounted, and `slot` its number in the holder's bundle, if it has one.
    "disks": """
        instance TEXT NOT NULL, place TEXT NOT NULL, slot INTEGER, run BYTEA NOT NULL,
        base_run BYTEA NOT NULL, base_commit BIGINT NOT NULL, anchored BIGINT NOT NULL,
        PRIMARY KEY (instance, place)""",
    # The runs that a disk descends from. They only tell an old copy from a fork.
    "ancestors": """
        instance TEXT NOT NULL, place TEXT NOT NULL, run BYTEA NOT NULL,
        last_commit BIGINT NOT NULL, PRIMARY KEY (instance, place, run)""",
    # The disks that the next start is to format, if it finds them blank.
    "formats": "instance TEXT NOT NULL, place TEXT NOT NULL, PRIMARY KEY (instance, place)",
    "certificates": "instance TEXT PRIMARY KEY, pem BYTEA NOT NULL",
    "collateral": """
        platform TEXT PRIMARY KEY, fetched DOUBLE PRECISION NOT NULL, json TEXT NOT NULL""",
    # The last lines of a run, in wrapped parts.
    "outputs": """
        instance TEXT NOT NULL, session BYTEA NOT NULL, part INTEGER NOT NULL,
        time DOUBLE PRECISION NOT NULL, text BYTEA NOT NULL, PRIMARY KEY (session, part)""",
    "log": """
        time DOUBLE PRECISION NOT NULL, instance TEXT NOT NULL, event TEXT NOT NULL,
        detail TEXT NOT NULL, repeats INTEGER NOT NULL, is_strangers INTEGER NOT NULL,
        id {counter}""",
}
LOG_COLUMNS = "time, instance, event, detail, repeats, is_strangers"
# Any number serves that all servers agree on.
CREATION_LOCK = 0x726B742D696F


def create_tables(database: Database) -> None:
    for name, columns in TABLES.items():
        database.run(f"CREATE TABLE {name} ({columns.format(counter=database.counter)})")
    database.run("CREATE INDEX log_by_instance ON log (instance, id)")
    database.run("CREATE INDEX log_by_trust ON log (is_strangers, id)")


def create(folder: Path, owner: bytes) -> None:
    local = Sqlite(folder / LOCAL_FILE)
    with local.transaction():
        create_tables(local)
        local.run("INSERT INTO service VALUES (?, ?)", VERSION, owner)
    local.close()


def check(database: Database, owner: bytes) -> None:
    if not database.has_table("service"):
        raise Error(f"{database.name} has none of this key service's tables; restore it")
    ((version, found),) = database.rows("SELECT version, owner FROM service")
    if found != owner:
        raise Error(f"{database.name} belongs to another key service than this folder")
    if version != VERSION:
        raise Error(f"{database.name} was written by a later release of rkt-io; upgrade this one")


def leave(local: Sqlite, shared: Postgres, url: str, owner: bytes) -> None:
    """Put the tables out of reach, also of a server that is running."""
    check(local, owner)
    if shared.has_table("service"):
        # Another copy of the folder has moved there first.
        check(shared, owner)
        for (name,) in local.rows("SELECT name FROM instances"):
            if not shared.row("SELECT 1 FROM instances WHERE name = ?", name):
                raise Error(
                    f"{shared.name} is in use, and lacks the instance {name} of {local.name}"
                )
    elif taken := [name for name in TABLES if shared.has_table(name)]:
        raise Error(f"{shared.name} has a table called {taken[0]}; give the key service its own")
    else:
        # Shows that we may make tables, while there is still a way back.
        shared.run("SAVEPOINT trial")
        create_tables(shared)
        shared.run("ROLLBACK TO trial")
    for name in TABLES:
        local.run(f"ALTER TABLE {name} RENAME TO leaving_{name}")
    local.run("CREATE TABLE moved (url TEXT NOT NULL)")
    local.run("INSERT INTO moved VALUES (?)", url)


def arrive(local: Sqlite, shared: Postgres) -> None:
    create_tables(shared)
    for name in TABLES:
        columns = LOG_COLUMNS if name == "log" else "*"
        if rows := local.rows(f"SELECT {columns} FROM leaving_{name} ORDER BY rowid"):
            shared.run_for_each(f"INSERT INTO {name} VALUES ({','.join('?' * len(rows[0]))})", rows)


def open_database(folder: Path, owner: bytes, url: str | None) -> Database:
    """With a URL, the tables move there unless they have. A move that was cut short is finished."""
    local = Sqlite(folder / LOCAL_FILE)
    with local.transaction(writes=False):
        if local.has_table("moved"):
            url = url or local.rows("SELECT url FROM moved")[0][0]
        if not url:
            check(local, owner)
            return local
    shared = Postgres(url)
    with local.transaction(), shared.transaction():
        shared.run("SELECT pg_advisory_xact_lock(?)", CREATION_LOCK)
        if not local.has_table("moved"):
            leave(local, shared, url, owner)
    with local.transaction():
        with shared.transaction():
            shared.run("SELECT pg_advisory_xact_lock(?)", CREATION_LOCK)
            if local.has_table("leaving_service") and not shared.has_table("service"):
                arrive(local, shared)
            check(shared, owner)
        local.run("UPDATE moved SET url = ?", url)
        for name in TABLES:
            local.run(f"DROP TABLE IF EXISTS leaving_{name}")
    local.close()
    return shared
