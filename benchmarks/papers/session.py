# SPDX-License-Identifier: GPL-2.0
"""One run of one system: starts a shell in it, feeds that scripts, and measures their cost."""

import contextlib
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lab.wireguard import generate_keys, tunnel_settings
from rkt_io.host import Argument, Error
from shell import Shell
from support.process import Process
from support.runtime import LOADER

from . import gramine
from .commands import TIMEOUT, run, show, start
from .disks import Disk
from .network import Network
from .peers import enter
from .roots import MAIN, Root
from .systems import Kind, System

# The addresses inside the WireGuard tunnel.
OWN_INNER, PEER_INNER = "203.0.113.2", "203.0.113.1"
TUNNEL_PORT = 51820
# A real link takes seconds to come up.
AWAIT_LINK = """
    ip neighbour flush to "$0"
    for _ in {1..150}; do ping -q -c 1 -W 0.2 "$0" >/dev/null && exit; done
    echo "$0 does not answer" >&2; exit 1
"""
AWAIT_PORT = """
    for _ in {1..2400}; do (: <"/dev/tcp/$0/$1") 2>/dev/null && exit; sleep 0.05; done
    echo "nothing listens on port $1" >&2; exit 1
"""


@dataclass(frozen=True)
class Site:
    """What all runs of an experiment share."""

    sgx: str
    root: Root
    work: Path
    disk: Disk
    # None for an experiment on the disk alone.
    network: Network | None


class Session(Shell):
    def __init__(self, site: Site, system: System, stack: contextlib.ExitStack) -> None:
        """`stack` ends whatever still runs."""
        self.site, self.system = site, system
        self.link = site.network.plug(system.port, stack) if site.network else None
        self.own_tunnel = self.peer_tunnel = self.ip = self.peer_ip = ""
        if site.network:
            self.ip, self.peer_ip = site.network.settings.own_ip, site.network.settings.remote_ip
        outer_ip = self.ip
        if system.through_tunnel:
            self.plan_tunnel()

        command = self.in_enclave() if system.kind == Kind.ENCLAVE else self.on_host(stack)
        namespace = self.link and self.link.namespace
        process = start(*namespace.command(*command) if namespace else command)
        helpers = self.link.helpers if self.link else ()
        super().__init__(stack.enter_context(process), helpers, TIMEOUT)
        self.do(system.prelude)
        if self.peer_tunnel:
            idle = (*in_tunnel(self.peer_tunnel, PEER_INNER), "sh", "-c", "echo ready; cat")
            tunnel = stack.enter_context(self.start_peer(*idle))
            tunnel.wait_for("ready")
            stack.callback(tunnel.wait)
        if self.link:
            forget = f"ip neighbour flush to {outer_ip}" if system.through_tunnel else ""
            self.client("bash", "-c", forget + AWAIT_LINK, self.ip)

    def plan_tunnel(self) -> None:
        own, peer = generate_keys(), generate_keys()
        address = f"Address = {OWN_INNER}" if self.system.kind == Kind.ENCLAVE else ""
        self.own_tunnel = tunnel_settings(own, peer, PEER_INNER, TUNNEL_PORT, interface=address)
        self.peer_tunnel = tunnel_settings(peer, own, OWN_INNER, TUNNEL_PORT)
        self.peer_tunnel += f"Endpoint = {self.ip}:{TUNNEL_PORT}\n"
        self.ip, self.peer_ip = OWN_INNER, PEER_INNER

    def in_enclave(self) -> list[Argument]:
        site, system = self.site, self.system
        prefix = "uring:" if system.on_uring else ""
        options: list[Argument] = ["--sgx", site.sgx, "--memory", "4G", *system.options]
        options += ["--sgx-costs", "on"] if site.sgx == "emulated" else []
        options += ["--read-only", "--workdir", "/data"]
        options += ["--host-cache", "on" if system.host_cache else "off"]
        by_spdk = not system.on_uring and "--io" not in system.options
        options += site.disk.for_enclave(prefix, by_spdk=by_spdk)
        options += self.link.options if self.link else []
        if self.own_tunnel:
            (file := site.work / "wg0.conf").write_text(self.own_tunnel)
            options += ["--wireguard", file]
        return [LOADER, *options, f"{prefix}{site.root.image}", "bash", "-e"]

    def on_host(self, stack: contextlib.ExitStack) -> list[Argument]:
        site = self.site
        data = stack.enter_context(site.disk.for_host())
        if self.system.kind == Kind.GRAMINE:
            return gramine.shell(site.root.folder, data, site.work, on_sgx=site.sgx == "hardware")
        tunnel = in_tunnel(self.own_tunnel, OWN_INNER)
        return [*enter(site.root.folder, data), *tunnel, "bash", "-e"]

    def begin(self, script: str) -> Callable[[], str]:
        if script:
            show(script, f"{self.system.name} $")
        return super().begin(script)

    def exits(self) -> int | None:
        count = super().exits()
        if count is None and self.system.kind == Kind.ENCLAVE:
            raise Error(f"{self.system.name} does not count its exits")
        return count

    def serve(self, script: str, port: int) -> None:
        """Starts a server, whose errors show if it ends or stays silent."""
        self.do(f"{textwrap.dedent(script).strip()} >&2 &")
        try:
            self.client("bash", "-c", AWAIT_PORT, self.ip, str(port))
        except Error as error:
            raise Error(f"{error}{self.process.wait().stderr}") from None

    def on_peer(self, *command: Argument, root: Root = MAIN) -> list[Argument]:
        assert self.link
        return self.link.peer.command(root, *command)

    def client(self, *command: Argument, root: Root = MAIN) -> str:
        return run(*self.on_peer(*command, root=root))

    def start_peer(self, *command: Argument, root: Root = MAIN) -> Process:
        return start(*self.on_peer(*command, root=root))

    def close(self) -> None:
        """End the shell, and fail if a server has died before its time."""
        self.do('[ -z "$!" ] || { kill $!; wait $! || [ $? = 143 ]; }')
        self.process.wait(TIMEOUT).check()


def in_tunnel(settings: str, address: str) -> list[str]:
    return ["/opt/tunnel.sh", settings, f"{address}/24"] if settings else []
