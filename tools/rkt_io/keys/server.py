# SPDX-License-Identifier: GPL-2.0
"""Runs the service: starts on TCP in one thread, and anchors on UDP in another, at one port."""

import asyncio
import contextlib
import resource
import signal
import socket
import sys
from collections.abc import Sequence

from ..host import Error
from ..production.evidence import Risks
from . import starts
from .anchor_server import AnchorServer
from .database import Database
from .folder import Folder
from .reporter import Ration, say

Address = tuple[str, int]

BACKLOG = 4096
SPARE_DESCRIPTORS = 256
UDP_BUFFER_SIZE = 4 << 20
# How long a flood of connections may keep the interpreter from the anchors, at each of their turns.
SWITCH_SECONDS = 0.0002


def bind(
    address: Address, closing: contextlib.ExitStack
) -> list[tuple[socket.socket, socket.socket]]:
    """A TCP and a UDP socket for each of the host's addresses. `::` takes IPv4 too."""
    pairs = []
    try:
        found = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)
        for family, where in dict.fromkeys((each[0], each[4]) for each in found):
            tcp = closing.enter_context(socket.socket(family))
            udp = closing.enter_context(socket.socket(family, socket.SOCK_DGRAM))
            tcp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, UDP_BUFFER_SIZE)
            for each in (tcp, udp):
                if family == socket.AF_INET6:
                    each.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
                each.bind(where)
            tcp.listen(BACKLOG)
            tcp.setblocking(False)
            pairs.append((tcp, udp))
    except (OSError, UnicodeError) as error:
        raise Error(f"cannot listen on {address[0]} port {address[1]}: {error.args[-1]}") from None
    return pairs


def make_room_for_connections() -> int:
    """Returns how many descriptors connections may take."""
    wanted = starts.MOST_STRANGERS + starts.MOST_ENCLAVES + SPARE_DESCRIPTORS
    least, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= least < wanted:
        least = wanted if most < 0 else min(wanted, most)
        resource.setrlimit(resource.RLIMIT_NOFILE, (least, most))
    if 0 <= least < 2 * SPARE_DESCRIPTORS:
        raise Error(f"the key service needs more than {least} open files; raise `ulimit -n`")
    return (wanted if least < 0 else least) - SPARE_DESCRIPTORS


async def accept_forever(listener: socket.socket, service: starts.Starts) -> None:
    loop, complaints = asyncio.get_running_loop(), Ration(5)
    # The loop itself keeps no task alive.
    tasks: set[asyncio.Task[None]] = set()

    async def serve(peer: socket.socket, address: str) -> None:
        with peer:
            try:
                await service.serve(peer, address)
            except Exception as error:
                # Only its kind, since its text could quote a secret.
                if complaints.take():
                    say(f"internal error while serving {address}: {type(error).__name__}")

    while True:
        try:
            peer, address = await loop.sock_accept(listener)
        except OSError as error:
            if complaints.take():
                say(f"cannot accept a connection: {error.strerror}")
            await asyncio.sleep(0.01)
            continue
        tasks.add(task := asyncio.create_task(serve(peer, address[0])))
        task.add_done_callback(tasks.discard)
        # The newcomer makes room for itself before the next is let in.
        await asyncio.sleep(0)


async def run(
    listeners: list[socket.socket], service: starts.Starts, anchors: AnchorServer, news: str
) -> None:
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stopped.set)
    ours, theirs = socket.socketpair()
    with theirs:
        with ours:
            anchoring = asyncio.create_task(asyncio.to_thread(anchors.serve, theirs))
            accepting = [asyncio.create_task(accept_forever(each, service)) for each in listeners]
            stopping = asyncio.create_task(stopped.wait())
            print(news, flush=True)
            tasks = [anchoring, stopping, *accepting]
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        # A server that has lost half of its work must end, so that it is started again.
        await asyncio.gather(anchoring, *done)


def serve(
    database: Database, folder: Folder, addresses: Sequence[Address], risks: Risks, lifetime: float
) -> None:
    sys.setswitchinterval(SWITCH_SECONDS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    service = starts.Starts(database, folder, risks, lifetime, make_room_for_connections())
    with contextlib.ExitStack() as closing:
        pairs = [pair for address in addresses for pair in bind(address, closing)]
        anchors = AnchorServer([udp for _, udp in pairs], database, folder, lifetime)
        places = ", ".join(
            f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in addresses
        )
        asyncio.run(run([tcp for tcp, _ in pairs], service, anchors, f"listening on {places}"))
