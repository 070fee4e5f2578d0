# SPDX-License-Identifier: GPL-2.0
"""rkt-io snapshot: copies a disk of a running enclave."""

import argparse
import os
import posixpath

from ..images.files import NewFile, refuse_existing
from ..images.progress import Progress
from ..runs import sockets
from ..runs.options import add_name
from ..values import BadValue, format_size
from . import Commands, add_command
from .image import host_path


def place(text: str) -> str:
    if not text.startswith("/") or "\n" in text:
        raise BadValue(f"expected the absolute path at which the disk is mounted, not {text!r}")
    return posixpath.normpath("/" + text.lstrip("/"))


def run(arguments: argparse.Namespace) -> None:
    from ..runs.snapshots import receive

    name, progress = arguments.name, Progress(arguments.quiet)
    refuse_existing(arguments.output, "a snapshot replaces nothing, so choose another name")
    with NewFile(arguments.output) as new:
        with (
            sockets.request(name, f"snapshot {arguments.at or ''}") as connection,
            connection.makefile("rb") as stream,
            progress.step("copying") as step,
        ):
            taken = receive(stream, name, new, step.advance)
        new.publish()
        size = format_size(os.fstat(new.fd).st_blocks * 512)
    progress.say(
        f"{arguments.output}: {size}, the disk at {taken.place}, in {taken.passes} passes; "
        f"writes waited {taken.held_ns / 1e6:.1f} ms"
    )


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "snapshot",
        "copy a disk of a running enclave",
        run,
        "The copy is the disk at one instant, as a power cut would leave it. It is as encrypted as "
        "the disk, and takes no key. OUT appears when it is complete.",
    )
    add_name(parser)
    add = parser.add_argument
    add("output", metavar="OUT", type=host_path, help="the new image")
    add(
        "--at",
        metavar="DIR",
        type=place,
        help="where the disk is mounted (default: the root, or if that cannot change, the one disk "
        "that can)",
    )
    add("-q", "--quiet", action="store_true", help="print no progress or summary")
