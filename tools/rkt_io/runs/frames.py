# SPDX-License-Identifier: GPL-2.0
"""The frames between a client and the agent. src/enclave/init/door/protocol.h explains them."""

import os
import struct
from collections.abc import Iterable

AGENT_GREETING = b"rkt-io agent v1\n"
DOORMAN_GREETING = b"rkt-io guard v1\n"
HEADER = struct.Struct("<BBHI")
CREDIT_SIZE = struct.Struct("<I")
WINDOW_SIZE = struct.Struct("<HH")
HELLO, START, DATA, END, CREDIT, RESIZE, SIGNAL, EXIT = range(1, 9)
MAX_FRAME_SIZE = 256 << 10
INPUT, OUTPUT, ERRORS, FIRST_DISK = range(4)
MAX_DISKS = 9


def window_of(stream: int) -> int:
    return 64 << 10 if stream < FIRST_DISK else 1 << 20


def frame(kind: int, stream: int = 0, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, stream, 0, len(payload)) + payload


def pack_entries(entries: Iterable[tuple[str, str]]) -> bytes:
    return b"".join(os.fsencode(f"{name}={value}\0") for name, value in entries)
