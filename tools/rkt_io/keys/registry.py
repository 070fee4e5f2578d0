# SPDX-License-Identifier: GPL-2.0
"""What the owner does to the service's records: add, accept, retire, remove and list."""

import base64
import os
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from ..host import Error, printable
from ..production.bundle import Bundle
from ..production.delivery import Given, Secrets, gather_secrets
from ..production.records import Tag
from . import audit, formats, leases, tls_names
from .audit import Entry
from .database import Database
from .folder import KEY_SIZE, Folder
from .needs import Needs, tunnel_label, unwrap_secrets, wrap_secrets


@dataclass(frozen=True)
class Added:
    # None for a bundle without [wireguard].
    wireguard_key: str | None
    warnings: list[str]


def lock_instance(database: Database, name: str) -> None:
    if not database.row(f"SELECT 1 FROM instances WHERE name = ?{database.locked}", name):
        raise Error(f"there is no instance called {name}; see `rkt-io keys list`")


def wireguard_key(folder: Folder, instance: str, wrapped: bytes) -> str:
    key = X25519PrivateKey.from_private_bytes(folder.unwrap(wrapped, tunnel_label(instance)))
    return base64.b64encode(key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)).decode()


def check_bundle(folder: Folder, bundle: Bundle) -> None:
    if not (owner := bundle.owner()) or not bundle.has(Tag.KEY_SERVICE):
        raise Error(f"{bundle.path} was signed without `key-service = true` in [owner]")
    if owner[0] != folder.public_key:
        raise Error(
            f"{bundle.path} was signed for another [owner]; "
            f"this service's public-key is in {folder.path / 'owner.pub'}"
        )


def earlier_secrets(database: Database, folder: Folder, instance: str) -> Secrets:
    """All that the instance's bundles were given, with the latest value of each."""
    known = Secrets({}, {})
    for mrenclave, wrapped in database.rows(
        "SELECT mrenclave, secrets FROM bundles WHERE instance = ? ORDER BY added", instance
    ):
        found = unwrap_secrets(folder, instance, mrenclave, wrapped)
        known.disk_keys.update(found.disk_keys)
        known.values.update(found.values)
    return known


def warnings_for(database: Database, instance: str, bundle: Bundle) -> list[str]:
    known = {at for (at,) in database.rows("SELECT place FROM disks WHERE instance = ?", instance)}
    warnings = []
    for disk in bundle.disks():
        if not disk.is_fresh and not disk.has_verity:
            warnings.append(
                f"the disk at {disk.at} is not a fresh one, so the host can wind it back"
            )
        elif disk.is_fresh and known and disk.at not in (*known, *formats.due(database, instance)):
            warnings.append(f"the disk at {disk.at} is new to {instance}, and is taken as found")
    return warnings


def add(
    database: Database,
    folder: Folder,
    instance: str,
    bundle: Bundle,
    disk_keys: Given,
    values: Given,
    *,
    formats_disks: bool = False,
    shared_names: Collection[str] = (),
) -> Added:
    check_bundle(folder, bundle)
    needs = Needs.of_bundle(bundle, tls_names.of_instance(bundle.texts(Tag.TLS_NAME), instance))
    mrenclave = bundle.identity.mrenclave.hex()
    with database.transaction(writes=False):
        known = earlier_secrets(database, folder, instance)
    drawn = formats.new_keys(bundle, disk_keys, known) if formats_disks else {}
    known.disk_keys.update(drawn)
    # Outside a transaction, since a file may be a pipe that takes its time.
    gathered = gather_secrets(bundle, disk_keys, values, known)
    with database.transaction():
        # Names are compared across instances, so one is added at a time.
        database.rows(f"SELECT 1 FROM service{database.locked}")
        tls_names.check_sharing(database, instance, needs.tls_names, shared_names)
        if drawn.keys() & earlier_secrets(database, folder, instance).disk_keys.keys():
            raise Error(f"another command has just added {instance}; run this one again")
        database.run(
            "INSERT INTO instances VALUES (?, ?, 0, 'new', NULL, NULL, 0, 0, 0, NULL)"
            " ON CONFLICT (name) DO NOTHING",
            *(instance, folder.wrap(secrets.token_bytes(KEY_SIZE), tunnel_label(instance))),
        )
        lock_instance(database, instance)
        database.run(
            "DELETE FROM bundles WHERE instance = ? AND mrenclave = ?", instance, mrenclave
        )
        file = printable(bundle.path.name)
        database.run(
            "INSERT INTO bundles VALUES (?, ?, ?, ?, 0, ?, ?)",
            *(instance, mrenclave, file, time.time(), needs.to_json()),
            wrap_secrets(folder, instance, mrenclave, gathered),
        )
        for place in drawn:
            formats.order(database, instance, place)
        # Whoever brings a key brings the disk too.
        for place, _ in disk_keys:
            formats.withdraw(database, instance, os.path.normpath(place))
        detail = f"{file} ({leases.short(mrenclave)})"
        for words, names in (
            ("with", [name for name, _ in (*disk_keys, *values)]),
            ("to format", list(drawn)),
            ("sharing", list(shared_names)),
        ):
            detail += f", {words} {', '.join(names)}" if names else ""
        audit.record(database, Entry(instance, "added", detail))
        ((wrapped,),) = database.rows("SELECT tunnel_key FROM instances WHERE name = ?", instance)
        key = wireguard_key(folder, instance, wrapped) if needs.has_tunnel else None
        return Added(key, warnings_for(database, instance, bundle))


def accept(database: Database, instance: str, *, cancel: bool) -> None:
    with database.transaction():
        lock_instance(database, instance)
        database.run("UPDATE instances SET accepting = ? WHERE name = ?", int(not cancel), instance)
        detail = "no longer" if cancel else "the disks as the next start finds them"
        audit.record(database, Entry(instance, "accepting", detail))


def retire(database: Database, instance: str | None, mrenclave_start: str) -> list[Entry]:
    """Retires all bundles that match, and ends their runs."""
    entries = []
    with database.transaction():
        if instance:
            lock_instance(database, instance)
        found = [
            row
            for row in database.rows("SELECT instance, mrenclave, file, retired FROM bundles")
            if instance in (None, row[0]) and row[1].startswith(mrenclave_start)
        ]
        if not found:
            raise Error(
                f"{instance or 'the key service'} has no such bundle; see `rkt-io keys list`"
            )
        if mrenclave_start and len({row[1] for row in found}) > 1:
            raise Error(f"several bundles start with {mrenclave_start}; give more digits")
        # In the order in which anchors lock them.
        database.rows(f"SELECT 1 FROM instances ORDER BY name{database.locked}")
        for name, mrenclave, file, _ in sorted(row for row in found if not row[3]):
            pair = (name, mrenclave)
            database.run(
                "UPDATE bundles SET retired = 1 WHERE instance = ? AND mrenclave = ?", *pair
            )
            was_running = database.row(
                "UPDATE instances SET state = 'retired'"
                " WHERE name = ? AND bundle = ? AND state = 'running' RETURNING 1",
                *pair,
            )
            detail = f"{file} ({leases.short(mrenclave)})"
            detail += ", which ends its run" if was_running else ""
            entries.append(audit.record(database, Entry(name, "retired", detail)))
    return entries


def remove(database: Database, instance: str) -> None:
    """Its keys go too, so it takes two steps."""
    with database.transaction():
        lock_instance(database, instance)
        if database.row("SELECT 1 FROM bundles WHERE instance = ? AND retired = 0", instance):
            raise Error(
                f"{instance} can still start, and its disks' keys would be lost; "
                f"first run `rkt-io keys retire` with --instance {instance}"
            )
        for table in ("bundles", "disks", "ancestors", "formats", "certificates", "outputs"):
            database.run(f"DELETE FROM {table} WHERE instance = ?", instance)
        database.run("DELETE FROM instances WHERE name = ?", instance)
        audit.record(database, Entry(instance, "removed", "with its keys and its disks' records"))


def describe(database: Database, folder: Folder, instance: str | None) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    with database.transaction(writes=False):
        for name, wrapped, accepting, state, bundle, heard in database.rows(
            "SELECT name, tunnel_key, accepting, state, bundle, heard FROM instances ORDER BY name"
        ):
            is_silent = state == "running" and leases.has_run_out(heard)
            facts[name] = {
                "state": "silent" if is_silent else state,
                "last_heard": audit.timestamp(heard) if heard else None,
                "last_bundle": bundle,
                "accepting": bool(accepting),
                "wireguard_key": wireguard_key(folder, name, wrapped),
                "bundles": [],
                "disks": {},
                "to_format": formats.due(database, name),
            }
        bundles = database.rows(
            "SELECT instance, mrenclave, file, added, retired FROM bundles ORDER BY added"
        )
        disks = database.rows("SELECT instance, place, anchored FROM disks ORDER BY place")
    # PostgreSQL may show an instance that was added between the statements.
    for name, mrenclave, file, added, retired in (row for row in bundles if row[0] in facts):
        when = audit.timestamp(added)
        facts[name]["bundles"].append(
            {"mrenclave": mrenclave, "file": file, "added": when, "retired": bool(retired)}
        )
    for name, place, anchored in (row for row in disks if row[0] in facts):
        facts[name]["disks"][place] = {"anchored_commit": anchored}
    if instance and instance not in facts:
        raise Error(f"there is no instance called {instance}")
    return {instance: facts[instance]} if instance else facts
