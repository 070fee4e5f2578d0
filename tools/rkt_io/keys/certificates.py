# SPDX-License-Identifier: GPL-2.0
"""Issues, keeps and renews the certificate of each instance's run. Call these in a transaction."""

import ssl
import time

from ..production import attested
from .database import Database
from .folder import Folder
from .needs import Needs

# Of a certificate's lifetime. The rest is for outages, and for programs that are slow to reload.
RENEWAL_POINT = 1 / 3


def issue(
    database: Database,
    folder: Folder,
    instance: str,
    names: list[str],
    request: attested.Attested,
    lifetime: float,
) -> None:
    pem = folder.authority.issue(instance, names, request, lifetime)
    database.run("DELETE FROM certificates WHERE instance = ?", instance)
    database.run("INSERT INTO certificates VALUES (?, ?)", instance, pem)
    due = time.time() + lifetime * RENEWAL_POINT
    database.run("UPDATE instances SET renew_at = ? WHERE name = ?", due, instance)


def current(database: Database, instance: str) -> bytes:
    return bytes(database.rows("SELECT pem FROM certificates WHERE instance = ?", instance)[0][0])


def renew(database: Database, folder: Folder, instance: str, lifetime: float) -> None:
    """For the same key, which only the run's enclave has."""
    ((needs,),) = database.rows(
        "SELECT needs FROM bundles JOIN instances ON name = instance AND bundle = mrenclave"
        " WHERE name = ?",
        instance,
    )
    request = attested.parse(ssl.PEM_cert_to_DER_cert(current(database, instance).decode()))
    issue(database, folder, instance, Needs.from_json(needs).tls_names, request, lifetime)
    database.run("UPDATE instances SET serial = serial + 1 WHERE name = ?", instance)
