# SPDX-License-Identifier: GPL-2.0
"""The options of the commands that judge a quote: provision, verify, keys serve, and a door's."""

import argparse
import ipaddress
import re
from pathlib import Path
from typing import TYPE_CHECKING

from ..host import Error
from ..values import BadValue

if TYPE_CHECKING:
    from .evidence import Risks

# Intel's verdicts on a host's trusted computing base (TCB): its processor, microcode and firmware.
# `Revoked` is left out, so that it cannot be accepted.
TCB_STATUSES = (
    *("UpToDate", "SWHardeningNeeded", "ConfigurationNeeded"),
    *("ConfigurationAndSWHardeningNeeded", "OutOfDate", "OutOfDateConfigurationNeeded"),
)


def host_and_port(text: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(?:\[(.+)\]|([^:\[\]]+))(?::([0-9]{1,5}))?", text)
    if found and 0 < int(found[3] or 1) < 65536:
        return found[1] or found[2], int(found[3]) if found[3] else None
    try:
        return str(ipaddress.IPv6Address(text)), None
    except ValueError:
        raise BadValue(f"{text!r} is not HOST, HOST:PORT or [ADDRESS]:PORT") from None


def host_with_port(text: str) -> tuple[str, int]:
    host, port = host_and_port(text)
    if not port:
        raise BadValue(f"{text!r} lacks its port; write HOST:PORT or [ADDRESS]:PORT")
    return host, port


def url(text: str) -> str:
    if not re.fullmatch(r"https?://[^/\s]+\S*", text):
        raise BadValue(f"{text!r} is not an http or https URL")
    return text


def tcb_statuses(text: str) -> list[str]:
    known = {status.lower(): status for status in TCB_STATUSES}
    try:
        return [known[word.strip().lower()] for word in text.split(",")]
    except KeyError as error:
        raise BadValue(f"{error} is not one of {', '.join(TCB_STATUSES)}") from None


def advisories(text: str) -> list[str]:
    words = [word.strip().upper() for word in text.split(",")]
    for word in words:
        if not re.fullmatch(r"INTEL-[A-Z]+-[0-9]{5}", word):
            raise BadValue(f"{word!r} is not the name of an advisory, such as INTEL-SA-00334")
    return words


def seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text) or not float(text):
        raise BadValue(f"{text!r} is not a number of seconds")
    return float(text)


def add_evidence_options(
    parser: argparse.ArgumentParser, emulated_help: str, *, required: bool = True
) -> None:
    source = parser.add_mutually_exclusive_group(required=required)
    source.add_argument(
        "--collateral", metavar="FILE", type=Path, help="Intel's statements, as dcap-qvl's JSON"
    )
    source.add_argument(
        "--pccs", metavar="URL", type=url, help="fetch them from Intel's or a caching service"
    )
    parser.add_argument(
        "--accept-tcb",
        metavar="STATUS,...",
        type=tcb_statuses,
        action="extend",
        default=[],
        help="accept a host with such a status, such as OutOfDate, if its advisories are accepted",
    )
    parser.add_argument(
        "--accept-advisory",
        metavar="ID,...",
        type=advisories,
        action="extend",
        default=[],
        help="accept a host that is open to these, such as INTEL-SA-00334",
    )
    parser.add_argument("--insecure-accept-emulated", action="store_true", help=emulated_help)


def risks_of(arguments: argparse.Namespace) -> "Risks":
    """Call it before evidence.py is imported, since it finds the library for that."""
    from . import verifier

    if not verifier.is_importable():
        raise Error("verifying a quote needs the library dcap-qvl; run `rkt-io install-verifier`")
    from .evidence import Risks

    return Risks(
        arguments.collateral or arguments.pccs,
        arguments.insecure_accept_emulated,
        frozenset(arguments.accept_tcb),
        frozenset(arguments.accept_advisory),
    )
