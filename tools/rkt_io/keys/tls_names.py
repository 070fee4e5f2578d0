# SPDX-License-Identifier: GPL-2.0
"""Keeps instances from passing for each other: they share a name only on the owner's order."""

import re
from collections.abc import Collection, Sequence

from ..host import Error
from ..production.records import INSTANCE_PLACEHOLDER
from .database import Database
from .needs import Needs

LABEL = r"(?!-)[a-z0-9_-]{1,63}(?<!-)"
HOST_NAME = re.compile(rf"(?=.{{1,253}}$)(\*\.)?({LABEL}\.)*(?!\d+$){LABEL}")


def of_instance(names: Sequence[str], instance: str) -> list[str]:
    filled = [name.replace(INSTANCE_PLACEHOLDER, instance.lower()) for name in names]
    for name, result in zip(names, filled, strict=True):
        if name != result and not HOST_NAME.fullmatch(result):
            raise Error(f"--instance {instance} makes {result} of {name}, which is no host name")
    return filled


def overlap(one: str, other: str) -> bool:
    """A wildcard stands for one label."""
    (first, _, rest), (others_first, _, others_rest) = one.partition("."), other.partition(".")
    return rest == others_rest and (first == others_first or "*" in (first, others_first))


def check_sharing(
    database: Database, instance: str, names: Sequence[str], shared: Collection[str]
) -> None:
    """A name that the instance has already was judged when it got it."""
    if unknown := set(shared).difference(names):
        has = ", ".join(names) or "none"
        raise Error(f"--share-tls-name {min(unknown)}: the instance has no such name; it has {has}")
    held = [
        (holder, name)
        for holder, needs in database.rows("SELECT instance, needs FROM bundles WHERE retired = 0")
        for name in Needs.from_json(needs).tls_names
    ]
    for name in names:
        if name in shared or (instance, name) in held:
            continue
        for holder, other in held:
            if holder != instance and overlap(name, other):
                raise Error(
                    f"the instance {holder} has the name {other} for TLS, so the host could pass "
                    f"one off as the other; put {INSTANCE_PLACEHOLDER} into the name, or add "
                    f"--share-tls-name {name}"
                )
