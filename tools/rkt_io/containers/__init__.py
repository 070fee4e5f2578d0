# SPDX-License-Identifier: GPL-2.0
"""Container images of signed enclaves, and the manifests that run them on Kubernetes."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..host import Error
from ..production.records import Port, Settings
from ..values import BadValue

# The user and group of a container, as in the images that call it nonroot.
USER = 65532
MAX_NAME_SIZE = 52


def parse_port(text: str) -> Port:
    found = re.fullmatch(r"([0-9]{1,5})(?:/(tcp|udp))?", text.strip().lower())
    if not found or not 1 <= int(found[1]) <= 65535:
        raise BadValue(f"{text!r} is not a port from 1 to 65535, such as 443 or 53/udp")
    return Port(int(found[1]), found[2] or "tcp")


def all_ports(settings: Settings, further: Sequence[Port], *, has_network: bool) -> list[Port]:
    if further and not has_network:
        raise Error(f"--port: {settings.path} was signed without `network = true`")
    return list(dict.fromkeys((*settings.ports(), *further)))


def name_from(bundle: Path) -> str:
    """One that suits both an image and a Service."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"^[^a-z]+", "", bundle.stem.lower()))
    return "-".join(words)[:MAX_NAME_SIZE].rstrip("-") or "app"
