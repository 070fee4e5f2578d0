# SPDX-License-Identifier: GPL-2.0
"""rkt-io container: packs a signed enclave for a container runtime. containers/ does the work."""

import argparse
import os
import re
from pathlib import Path

from ..containers import MAX_NAME_SIZE, name_from, parse_port
from ..containers.oci import parse_reference
from ..production.options import host_with_port
from ..values import BadValue, parse_size
from . import Commands, add_command, subcommands

MOST_REPLICAS = 10000


def service_name(text: str) -> str:
    if len(text) > MAX_NAME_SIZE or not re.fullmatch(r"[a-z]([a-z0-9-]*[a-z0-9])?", text):
        raise BadValue(
            f"{text!r} is not up to {MAX_NAME_SIZE} small letters, digits and -, a letter first"
        )
    return text


def image(text: str) -> str:
    """As it was given, since the cluster chooses the registry of a short name."""
    parse_reference(re.sub(r"@sha256:[0-9a-f]{64}$", "", text.strip()))
    return text.strip()


def key_service(text: str) -> str:
    host, port = host_with_port(text)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def replicas(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text.strip()) or int(text) > MOST_REPLICAS:
        raise BadValue(f"{text!r} is not a number from 0 to {MOST_REPLICAS}")
    return int(text)


def disk_size(text: str) -> tuple[str, int]:
    at, _, size = text.rpartition("=")
    return at and os.path.normpath(at), parse_size(size)


def run_create(arguments: argparse.Namespace) -> None:
    from ..containers.image import create
    from ..images.progress import Progress
    from ..production.bundle import read_bundle

    reference = arguments.tag or parse_reference(name_from(arguments.signed))
    bundle, progress = read_bundle(arguments.signed), Progress(arguments.quiet)
    digest = create(arguments.output, bundle, arguments.root, reference, arguments.port, progress)
    progress.say(f"{arguments.output}: the image {reference}")
    print(digest)


def run_manifests(arguments: argparse.Namespace) -> None:
    from ..containers.manifests import Choices, as_yaml, objects
    from ..production.bundle import read_bundle

    choices = Choices(
        arguments.name or name_from(arguments.bundle),
        arguments.image,
        arguments.key_service,
        arguments.replicas,
        dict(arguments.size),
        arguments.storage_class,
        arguments.port,
        takes_interface=arguments.net == "container",
        is_emulated=arguments.emulated,
    )
    print(as_yaml(objects(read_bundle(arguments.bundle), choices)), end="")


def add_port(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        metavar="PORT[/udp]",
        type=parse_port,
        action="append",
        default=[],
        help="expose this too, beside the bundle's `ports`",
    )


def register(commands: Commands) -> None:
    group = subcommands(
        add_command(commands, "container", "run a signed enclave as a container", None)
    )

    parser = add_command(
        group,
        "create",
        "make a container image",
        run_create,
        "Writes an OCI archive with the loader, the bundle and its root disk, and prints its "
        "digest. A container's arguments go to rkt-io-run, and its run is called app.",
    )
    add = parser.add_argument
    add("output", metavar="OUT.tar", type=Path, help="the archive to write")
    add("--signed", metavar="APP.signed", type=Path, required=True, help="from `rkt-io sign`")
    add("--root", metavar="ROOT.img", type=Path, required=True, help="the root disk that it names")
    add(
        "--tag",
        metavar="NAME",
        type=parse_reference,
        help="the image's name (default: localhost/APP:latest)",
    )
    add_port(parser)
    add("-q", "--quiet", action="store_true", help="print only the digest")

    parser = add_command(
        group,
        "manifests",
        "print the objects that run that image on Kubernetes",
        run_manifests,
        "They are a StatefulSet and its Service, for `kubectl apply -f -`. The pods are the "
        "instances NAME-0, NAME-1 and so on.",
    )
    add = parser.add_argument
    add("bundle", metavar="APP.signed", type=Path, help="the bundle that is in the image")
    add("--image", metavar="REF", type=image, required=True, help="as the nodes pull it")
    add(
        "--key-service",
        metavar="HOST:PORT",
        type=key_service,
        action="append",
        default=[],
        help="as the pods reach it; repeat it for several servers",
    )
    add("--replicas", metavar="N", type=replicas, default=1, help="how many pods (default: 1)")
    add("--name", metavar="NAME", type=service_name, help="of both objects (default: APP)")
    add(
        "--size",
        metavar="[DIR=]SIZE",
        type=disk_size,
        action="append",
        default=[],
        help="of the disk at DIR, or of each; a fresh one takes twice that (default: 1G)",
    )
    add("--storage-class", metavar="NAME", help="of the volumes (default: the cluster's)")
    add_port(parser)
    add(
        "--net",
        choices=("user", "container"),
        default="user",
        help="container is faster, and needs the capability NET_ADMIN (default: user)",
    )
    add("--emulated", action="store_true", help="for a rehearsal without SGX; it protects nothing")
