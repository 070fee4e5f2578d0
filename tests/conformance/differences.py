# SPDX-License-Identifier: GPL-2.0
"""What passes natively and is known not to in the enclave. All of it counts against the rates."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from .suite import Verdict


@dataclass(frozen=True)
class Known:
    family: str
    reason: str
    # Each is ITEM for an item as a whole, or ITEM:CASE. The shell's wildcards apply.
    patterns: tuple[str, ...]
    # It explains that no work was done, and never a failure.
    only_if_skipped: bool = False


KNOWN = (
    Known(
        "selftests",
        "as on stock Linux 6.12, the signal of a timer that is ignored, set again or deleted is "
        "still delivered; Linux 6.13 changed that",
        ("timers/posix_timers:7", "timers/posix_timers:9", "timers/posix_timers:10"),
    ),
    Known(
        "selftests",
        "as on stock Linux 6.12.122, a step of the clock's frequency between two ticks leaves an "
        "error, which is then paid back at up to 0.15 ppm",
        ("timers/freq-step",),
    ),
    Known(
        "selftests",
        "it skips if a time daemon changes the clock's rate, and the kernel follows the host's "
        "date as one does; on a busy host, it does so by some ppm",
        ("timers/raw_skew",),
        only_if_skipped=True,
    ),
    Known("stress", "Landlock is not built", ("landlock",)),
    Known("stress", "seccomp is not built", ("seccomp",)),
    Known("stress", "there is no remap_file_pages: a page has one address", ("remap",)),
    Known(
        "stress",
        "a segment has one address, so SHM_REMAP there replaces every attachment",
        ("shm-sysv",),
    ),
    Known(
        "stress",
        "touched pages of a private mapping keep their content when the file is truncated",
        ("memfd",),
    ),
    Known(
        "stress",
        "a child that unmaps its own code and stack runs on in its parent's: one address range",
        ("vm-segv",),
    ),
    Known(
        "stress",
        "one operation touches and frees 512 MiB, and committing pages takes longer than it runs",
        ("tmpfs",),
        only_if_skipped=True,
    ),
    Known(
        "stress",
        "it must wake a forked waiter within 5 microseconds, but the two take turns",
        ("futex",),
        only_if_skipped=True,
    ),
    Known(
        "stress",
        "one operation is 64 syncs, and after each it waits for the turns of 15 siblings",
        ("rmap",),
        only_if_skipped=True,
    ),
)


def explain(family: str, item: str, case: str, what: str) -> Known | None:
    name = f"{item}:{case}" if case else item
    for known in KNOWN:
        if known.only_if_skipped and what != Verdict.SKIP:
            continue
        if known.family == family and any(fnmatchcase(name, each) for each in known.patterns):
            return known
    return None
