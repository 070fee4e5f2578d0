# SPDX-License-Identifier: GPL-2.0
"""Connects to an agent: on this machine or another, and in production over attested TLS."""

import argparse
import contextlib
import socket
import sys
from collections.abc import Iterator

from ..host import Error, printable
from . import frames, sockets

VIA_PATIENCE_SECONDS = 2
MAX_HELLO_SIZE = 1024
PRODUCTION_OPTIONS = "--signed APP.signed, --key KEY.pem, and --pccs URL or --collateral FILE"


def receive(connection: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (piece := connection.recv(size - len(data))):
            raise ConnectionResetError
        data += piece
    return data


@contextlib.contextmanager
def through_command(via: str, name: str) -> Iterator[socket.socket]:
    import shlex
    import subprocess

    try:
        words = shlex.split(via)
    except ValueError as error:
        raise Error(f"--via: {error}") from None
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            words += ["rkt-io", "relay", name]
            relay = subprocess.Popen(words, stdin=theirs.fileno(), stdout=theirs.fileno())
        try:
            try:
                sockets.ask(ours, name, "door")
            except sockets.NoSuchRun:
                raise Error(f"--via {via}: no answer from `rkt-io relay {name}`") from None
            yield ours
        finally:
            ours.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                relay.wait(VIA_PATIENCE_SECONDS)
            relay.kill()
            relay.wait()


def read_hello(connection: socket.socket) -> sockets.Facts:
    kind, _, _, size = frames.HEADER.unpack(receive(connection, frames.HEADER.size))
    if kind != frames.HELLO or size > MAX_HELLO_SIZE:
        raise Error("the agent in the enclave does not follow the protocol")
    return sockets.parse_entries(receive(connection, size))


def announce(arguments: argparse.Namespace, hello: sockets.Facts) -> None:
    """The host chooses which of a bundle's enclaves answers."""
    run, instance = (hello.get(key, [""])[0] for key in ("run", "instance"))
    if arguments.instance is not None and instance != arguments.instance:
        found = f"the instance {instance}" if instance else "not started by a key service"
        raise Error(f"the enclave that answers is {found}, and not {arguments.instance}")
    line = f"verified the run {run}" + (f" of the instance {instance}" if instance else "")
    print(f"rkt-io: {printable(line)}", file=sys.stderr)


def refuse_half_options(arguments: argparse.Namespace) -> None:
    """Whoever gives one of them expects a verified enclave."""
    needed = (arguments.signed, arguments.key, arguments.collateral or arguments.pccs)
    others = (arguments.instance, arguments.accept_tcb, arguments.accept_advisory)
    if not all(needed) and any((*needed, *others, arguments.insecure_accept_emulated)):
        raise Error(f"a production enclave needs all of {PRODUCTION_OPTIONS}")


@contextlib.contextmanager
def entered(arguments: argparse.Namespace, timeout: float | None = None) -> Iterator[socket.socket]:
    """The agent has said hello, and waits for the request."""
    name, visitor = arguments.name, None
    refuse_half_options(arguments)
    if arguments.signed:
        from .attested import Visitor

        visitor = Visitor(arguments)
    with contextlib.ExitStack() as stack:
        connection = stack.enter_context(
            through_command(arguments.via, name)
            if arguments.via is not None
            else sockets.request(name, "door", timeout)
        )
        try:
            greeting = receive(connection, len(frames.AGENT_GREETING))
            if visitor:
                connection = stack.enter_context(visitor.pass_doorman(connection, greeting))
            elif greeting == frames.DOORMAN_GREETING:
                raise Error(f"{name} is a production enclave; add {PRODUCTION_OPTIONS}")
            elif greeting != frames.AGENT_GREETING:
                raise Error(f"{name} was built by a later release of rkt-io; upgrade this one")
            hello = read_hello(connection)
        except ConnectionError:
            quote = ", its host may have no quotes" if visitor else ""
            raise Error(
                f"{name} hung up before it let us in; it may have ended{quote}, or lack memory"
            ) from None
        if visitor:
            announce(arguments, hello)
        yield connection
