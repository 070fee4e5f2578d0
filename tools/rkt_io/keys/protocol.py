# SPDX-License-Identifier: GPL-2.0
"""The numbers and layouts of a start. init's owner/provision/protocol.h is the other side."""

import re
import struct
from dataclasses import dataclass
from enum import IntEnum

from ..host import Error

GREETING = b"rkt-io start v1\n"
REPORT_LABEL = b"rkt-io runtime: for a service v1"
LEASE_HELD = 0xFFFFFFFF
INSTANCE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}")
MAX_INSTANCE_SIZE, MAX_DISKS = 63, 24
# Of the certificate that an enclave asks for: the largest quote, and the most names.
MAX_REQUEST_SIZE = 36 << 10
# A database's integers are signed.
MAX_NUMBER = 2**63 - 1
TOKEN_SIZE = 16
DRIVE_SIZE = struct.Struct("<Q")
DISK_CLAIM = struct.Struct("<Q16sQ16s")
MAX_CLAIM_SIZE = TOKEN_SIZE + MAX_DISKS * DISK_CLAIM.size


class Reason(IntEnum):
    """Of src/enclave/control/reasons.h, those that the service gives."""

    NONE = 0
    OLD = 1
    FORKED = 2
    SUPERSEDED = 3
    REFUSED = 4


class Refusal(Error):
    """The enclave hears only the reason. The text is for the log."""

    def __init__(self, reason: Reason, text: str) -> None:
        super().__init__(text)
        self.reason = reason


@dataclass(frozen=True)
class DiskClaim:
    number: int
    # The state in which the enclave found the disk, and the run that will name its own commits.
    found_run: bytes
    found_commit: int
    run: bytes


def parse_drive_sizes(data: bytes) -> tuple[int, ...]:
    """Those that are missing are 0."""
    return tuple(size for (size,) in DRIVE_SIZE.iter_unpack(data.ljust(MAX_DISKS * 8, b"\0")))


def parse_claim(data: bytes, fresh_disks: list[int]) -> list[DiskClaim]:
    if len(data) == len(fresh_disks) * DISK_CLAIM.size:
        claims = [DiskClaim(*fields) for fields in DISK_CLAIM.iter_unpack(data)]
        if [claim.number for claim in claims] == fresh_disks and all(
            claim.found_commit <= MAX_NUMBER and claim.run != claim.found_run for claim in claims
        ):
            return claims
    raise Refusal(Reason.REFUSED, "its claim is not for the fresh disks of its bundle")
