# SPDX-License-Identifier: GPL-2.0
"""When a start may take an instance from its last run.

A lease only keeps honest starts from evicting each other. No disk's safety rests on it, or on time.
"""

import time

from .database import Database

LEASE_SECONDS = 10
# After the service or its database was away, a holder needs a moment to be heard again.
GRACE_SECONDS = 2
SHORT_DIGITS = 16


def short(mrenclave: str) -> str:
    return mrenclave[:SHORT_DIGITS]


def has_run_out(heard: float) -> bool:
    # A clock that was set back must not keep the lease for as long.
    return abs(time.time() - heard) >= LEASE_SECONDS


def holder(database: Database, instance: str) -> bytes:
    """The session of its last run, or nothing."""
    return database.rows("SELECT session FROM instances WHERE name = ?", instance)[0][0] or b""


def is_free(database: Database, instance: str, session: bytes) -> bool:
    """Whether it is for this session. Call it in a transaction."""
    ((state, last, heard),) = database.rows(
        "SELECT state, session, heard FROM instances WHERE name = ?", instance
    )
    if state != "running" or last == session:
        return True
    return has_run_out(heard) and time.monotonic() - database.working_since >= GRACE_SECONDS
