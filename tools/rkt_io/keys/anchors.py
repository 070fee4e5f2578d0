# SPDX-License-Identifier: GPL-2.0
"""Records a batch of anchors in one transaction, and says what to answer once that is durable."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from . import audit, certificates, outputs
from .audit import Entry
from .database import Database
from .datagram import COMMITS, PIECE_SIZE, WANTS_NO_PIECE, Message
from .folder import Folder
from .protocol import MAX_NUMBER, Reason

# A session's name, and its authentic request.
Request = tuple[bytes, Message]


@dataclass
class Lease:
    instance: str
    state: str
    number: int
    serial: int
    renew_at: float | None


class Batch:
    """Use it in a transaction. Requests may be repeated, late and in any order."""

    def __init__(self, database: Database, folder: Folder, lifetime: float) -> None:
        self._database, self._folder, self._lifetime = database, folder, lifetime
        self._now = time.time()
        self._commits: list[tuple[int, str, int, int]] = []
        self._heard: dict[str, Lease] = {}
        self.entries: list[Entry] = []

    def record(self, requests: Sequence[Request]) -> list[Message | None]:
        """None stands for a request that gets no answer."""
        database, sessions = self._database, {session for session, _ in requests}
        # A claim that commits first takes the row out of this result, and a later one waits for us.
        rows = database.rows(
            "SELECT session, name, state, number, serial, renew_at FROM instances"
            f" WHERE session IN ({','.join('?' * len(sessions))}) ORDER BY name{database.locked}",
            *sessions,
        )
        leases = {row[0]: Lease(*row[1:]) for row in rows}
        answers = [
            self._take(leases.get(session), session, request) for session, request in requests
        ]
        database.run_for_each(
            "UPDATE disks SET anchored = ? WHERE instance = ? AND slot = ? AND anchored < ?",
            self._commits,
        )
        database.run_for_each(
            "UPDATE instances SET state = ?, number = ?, heard = ? WHERE name = ?",
            [(lease.state, lease.number, self._now, name) for name, lease in self._heard.items()],
        )
        return answers

    def _take(self, lease: Lease | None, session: bytes, request: Message) -> Message | None:
        is_running = lease and lease.state == "running"
        if request.size and not request.has_ended:
            if lease and is_running and request.size <= outputs.PARTS:
                outputs.add_part(
                    *(self._database, self._folder, lease.instance, session),
                    *(request.size - 1, request.piece),
                )
                outputs.drop_old(self._database, lease.instance)
            return None
        # Its commits count, but not its number: a copy may yet come after the missing parts.
        if request.size and is_running and not outputs.is_whole(self._database, session):
            self._answer(lease, request._replace(number=0, has_ended=0))
            return None
        return self._answer(lease, request)

    def _log_end(self, name: str, request: Message) -> None:
        if request.reason:
            cause = request.piece.rstrip(b"\0").decode(errors="replace")
            hint = "`rkt-io keys log --output` has its last lines" if request.size else ""
            detail = "; ".join(filter(None, (f"status {request.reason}", cause, hint)))
            self._log(Entry(name, "failed", detail))
        self._log(Entry(name, "ended", "all that it wrote is anchored"))

    def _answer(self, lease: Lease | None, request: Message) -> Message:
        commits = COMMITS.unpack(request.commits)
        if not lease or lease.state == "retired" or max(request.number, *commits) > MAX_NUMBER:
            reason = Reason.REFUSED if lease else Reason.SUPERSEDED
            return Message(request.number, 0, reason, 0, 0, 0, b"", b"")
        name = lease.instance
        self._commits += [(each, name, slot, each) for slot, each in enumerate(commits) if each]
        has_latest = (request.serial, request.offset) == (lease.serial, WANTS_NO_PIECE)
        # Only a new request is a sign of life. Anybody can send an old one again.
        if request.number > lease.number and lease.state == "running":
            lease.number = request.number
            self._heard[name] = lease
            if request.has_ended:
                lease.state = "ended"
                self._log_end(name, request)
            # One that replaced a certificate on its way might never arrive either.
            elif has_latest and lease.renew_at and lease.renew_at <= self._now:
                certificates.renew(self._database, self._folder, name, self._lifetime)
                lease.serial, lease.renew_at = lease.serial + 1, None
                self._log(Entry(name, "renewed", "its certificate"))
        offset = request.offset if request.serial == lease.serial else 0
        wants_piece = lease.serial and offset != WANTS_NO_PIECE
        pem = certificates.current(self._database, name) if wants_piece else b""
        return Message(
            *(request.number, request.has_ended, Reason.NONE, lease.serial, offset, len(pem)),
            *(request.commits, pem[offset : offset + PIECE_SIZE]),
        )

    def _log(self, entry: Entry) -> None:
        self.entries.append(audit.record(self._database, entry))
