# SPDX-License-Identifier: GPL-2.0
"""The swap that all safety rests on: checks a start's disks, and makes it the instance's only run.

For each disk the service keeps the current `run`, the `base` state that it started from, and its
highest `anchored` commit. A state is a run and a commit: two forks can reach the same number.
"""

import time
from dataclasses import dataclass

from ..production.attested import Attested
from . import audit, certificates, formats, leases
from .audit import Entry
from .database import Database
from .folder import Folder
from .needs import Needs
from .protocol import DiskClaim, Reason, Refusal


@dataclass(frozen=True)
class Start:
    """An enclave whose quote was accepted."""

    instance: str
    session: bytes
    needs: Needs
    # For the log.
    origin: str
    # The session that had the instance when this one found the lease free.
    predecessor: bytes = b""

    @property
    def mrenclave(self) -> str:
        return self.needs.identity.mrenclave.hex()


@dataclass(frozen=True)
class Record:
    run: bytes
    base_run: bytes
    base_commit: int
    anchored: int

    def admits(self, run: bytes, commit: int) -> bool:
        if run == self.run:
            return commit >= self.anchored
        is_base = (run, commit) == (self.base_run, self.base_commit)
        return is_base and self.anchored == self.base_commit


class LeaseLost(Exception):
    """Another start came first, so this one must wait again."""


def read_record(database: Database, instance: str, place: str) -> Record | None:
    row = database.row(
        "SELECT run, base_run, base_commit, anchored FROM disks WHERE instance = ? AND place = ?",
        *(instance, place),
    )
    return Record(*row) if row else None


def refusal(
    database: Database, start: Start, place: str, claim: DiskClaim, record: Record
) -> Refusal:
    is_old = claim.found_run == record.run or database.row(
        "SELECT 1 FROM ancestors WHERE instance = ? AND place = ? AND run = ? AND last_commit >= ?",
        *(start.instance, place, claim.found_run, claim.found_commit),
    )
    reason = Reason.OLD if is_old else Reason.FORKED
    return Refusal(
        reason,
        f"{reason.name.lower()}: the disk at {place} is at commit {claim.found_commit}"
        f"{'' if is_old else ' of another history'}, and commit {record.anchored} is anchored",
    )


def swap_disk(database: Database, start: Start, claim: DiskClaim, accepting: bool) -> list[Entry]:
    place, entries = start.needs.fresh_disks[claim.number], []
    disk, record = (start.instance, place), read_record(database, start.instance, place)
    if not record or not record.admits(claim.found_run, claim.found_commit):
        if record and not accepting:
            raise refusal(database, start, place, claim, record)
        database.run("DELETE FROM ancestors WHERE instance = ? AND place = ?", *disk)
        how = f"in place of commit {record.anchored}" if record else "as first found"
        detail = f"the disk at {place} at commit {claim.found_commit}, {how}"
        entries.append(Entry(start.instance, "accepted", detail))
    database.run(
        "INSERT INTO ancestors VALUES (?, ?, ?, ?) ON CONFLICT (instance, place, run) DO NOTHING",
        *(*disk, claim.found_run, claim.found_commit),
    )
    formats.withdraw(database, *disk)
    database.run("DELETE FROM disks WHERE instance = ? AND place = ?", *disk)
    database.run(
        "INSERT INTO disks VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(*disk, claim.number, claim.run, claim.found_run, claim.found_commit, claim.found_commit),
    )
    return entries


def claim_instance(
    database: Database,
    folder: Folder,
    start: Start,
    claims: list[DiskClaim],
    request: Attested | None,
    lifetime: float,
) -> list[Entry]:
    """Call it in a transaction, which must be taken back if it raises. Returns what it logged."""
    name = start.instance
    row = database.row(
        f"SELECT state, session, accepting, heard FROM instances WHERE name = ?{database.locked}",
        name,
    )
    if not row or not database.row(
        "SELECT 1 FROM bundles WHERE instance = ? AND mrenclave = ? AND retired = 0",
        *(name, start.mrenclave),
    ):
        raise Refusal(Reason.REFUSED, "its bundle was retired while it started")
    state, holder, accepting, heard = row
    # It did not hear the answer. Or this copy of its claim is late, and it has moved on.
    if holder == start.session:
        if state != "running":
            raise Refusal(Reason.REFUSED, "its run is over")
        return []
    # A dead enclave's claim may come late, and must not undo a start that came after it.
    if (holder or b"") != start.predecessor or not leases.is_free(database, name, start.session):
        raise LeaseLost

    entries = []
    if state == "running":
        detail = f"the last run did not end, and was last heard at {audit.timestamp(heard)}"
        entries.append(Entry(name, "unclean", detail))
    database.run("UPDATE disks SET slot = NULL WHERE instance = ?", name)
    for claim in claims:
        entries += swap_disk(database, start, claim, bool(accepting))
    database.run(
        "UPDATE instances SET state = 'running', session = ?, bundle = ?, number = 0, heard = ?,"
        " accepting = 0, serial = 0, renew_at = NULL WHERE name = ?",
        *(start.session, start.mrenclave, time.time(), name),
    )
    if request:
        certificates.issue(database, folder, name, start.needs.tls_names, request, lifetime)
    commits = [
        f"{start.needs.fresh_disks[each.number]} at commit {each.found_commit}" for each in claims
    ]
    detail = ", ".join((f"bundle {leases.short(start.mrenclave)} {start.origin}", *commits))
    entries.append(Entry(name, "started", detail))
    return [audit.record(database, entry) for entry in entries]
