# SPDX-License-Identifier: GPL-2.0
"""The systems that the experiments compare: native Linux, rkt-io in several modes, and Gramine."""

from dataclasses import dataclass
from enum import Enum, auto

from .network import Port


class Kind(Enum):
    NATIVE = auto()
    ENCLAVE = auto()
    GRAMINE = auto()


@dataclass(frozen=True)
class System:
    name: str
    kind: Kind
    port: Port
    # Further options for rkt-io-run.
    options: tuple[str, ...] = ()
    on_uring: bool = False
    host_cache: bool = False
    through_tunnel: bool = False
    # What its shell runs first.
    prelude: str = ""


def sysctl(name: str, value: int) -> tuple[str, ...]:
    return ("--sysctl", f"dev.rkt_io.{name}={value}")


NATIVE = System("native", Kind.NATIVE, Port.INTERFACE)
RELAYED = System("native behind a TAP relay", Kind.NATIVE, Port.RELAY)
DIRECT = System("rkt-io", Kind.ENCLAVE, Port.CARD)
RINGS = System("rkt-io on AF_XDP and io_uring", Kind.ENCLAVE, Port.XDP, on_uring=True)
EXITS = System("ours, an exit per request", Kind.ENCLAVE, Port.TAP, ("--io", "exits"))
QUEUE = System("ours, a queue of host calls", Kind.ENCLAVE, Port.TAP, ("--io", "queue"))
GRAMINE = System("Gramine", Kind.GRAMINE, Port.INTERFACE)

# These ask the host to do each I/O, as the systems did that the papers compare with.
OLDER_WAYS = (EXITS, QUEUE, GRAMINE)
ON_DISK = (NATIVE, DIRECT, *OLDER_WAYS)
ON_NETWORK = (NATIVE, RELAYED, DIRECT, *OLDER_WAYS)
ON_RINGS = (NATIVE, RINGS, *OLDER_WAYS)
