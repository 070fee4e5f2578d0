# SPDX-License-Identifier: GPL-2.0
"""What the service keeps of a bundle: how to know its enclave, and what that needs."""

import base64
import json
from dataclasses import asdict, dataclass
from typing import Self

from ..production.bundle import Bundle, Identity
from ..production.delivery import Secrets
from ..production.records import Tag
from .folder import Folder


@dataclass(frozen=True)
class Needs:
    identity: Identity
    # Where each is mounted: the encrypted disks in their order, and the fresh ones by number.
    encrypted_disks: list[str]
    fresh_disks: dict[int, str]
    # Files, and then variables.
    secrets: list[str]
    # With the instance's name filled in.
    tls_names: list[str]
    has_tunnel: bool

    @classmethod
    def of_bundle(cls, bundle: Bundle, tls_names: list[str]) -> Self:
        return cls(
            bundle.identity,
            bundle.encrypted_disks(),
            {number: disk.at for number, disk in enumerate(bundle.disks()) if disk.is_fresh},
            bundle.texts(Tag.SECRET_FILE) + bundle.texts(Tag.SECRET_VARIABLE),
            tls_names,
            bundle.has(Tag.TUNNEL),
        )

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=bytes.hex)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        for name in ("mrenclave", "mrsigner"):
            fields["identity"][name] = bytes.fromhex(fields["identity"][name])
        fields["identity"] = Identity(**fields["identity"])
        fields["fresh_disks"] = {int(number): at for number, at in fields["fresh_disks"].items()}
        return cls(**fields)


def secrets_label(instance: str, mrenclave: str) -> str:
    return f"secrets of {instance} for {mrenclave}"


def wrap_secrets(folder: Folder, instance: str, mrenclave: str, secrets: Secrets) -> bytes:
    text = json.dumps(asdict(secrets), default=lambda value: base64.b64encode(value).decode())
    return folder.wrap(text.encode(), secrets_label(instance, mrenclave))


def unwrap_secrets(folder: Folder, instance: str, mrenclave: str, wrapped: bytes) -> Secrets:
    kinds = json.loads(folder.unwrap(wrapped, secrets_label(instance, mrenclave)))
    return Secrets(
        **{
            kind: {name: base64.b64decode(value) for name, value in values.items()}
            for kind, values in kinds.items()
        }
    )


def tunnel_label(instance: str) -> str:
    return f"WireGuard key of {instance}"
