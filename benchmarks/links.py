# SPDX-License-Identifier: GPL-2.0
"""The ways by which clients reach a server, in the enclave and natively."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from fairness import choose_reno
from harness import Experiment, Figure, Values
from shell import Shell
from sides import Files
from support.netns import Namespace

ENCLAVE_IP, NATIVE_IP = "192.0.2.2", "198.51.100.2"
# The clients' own addresses, towards each.
TAP_IP, VETH_IP = "192.0.2.1", "198.51.100.1"
LOOPBACK = "127.0.0.1"

# Gets the server's shell and its address.
Work = Callable[[Shell, str], Values]


@dataclass(frozen=True)
class Link:
    clients: Namespace
    # Where the native server runs, and where the loader does.
    native: Namespace
    loader: Namespace
    options: Sequence[str]
    native_ip: str = NATIVE_IP
    enclave_ip: str = ENCLAVE_IP

    def __post_init__(self) -> None:
        for namespace in (self.clients, self.native):
            choose_reno(namespace)

    def free_ports_at_once(self) -> None:
        """Otherwise the closed connections of earlier rounds use up the clients' ports."""
        self.clients.run("sh", "-c", "echo 0 >/proc/sys/net/ipv4/tcp_max_tw_buckets")

    def compare(self, figures: Sequence[Figure], files: Files, work: Work) -> Experiment:
        def in_enclave() -> Values:
            with files.in_enclave(self.loader, self.options) as shell:
                return work(shell, self.enclave_ip)

        def natively() -> Values:
            with files.natively(self.native) as shell:
                return work(shell, self.native_ip)

        return Experiment(figures, in_enclave, natively)


@contextlib.contextmanager
def beside_veth(network: str) -> Iterator[Link]:
    """The native server is behind a veth pair. The caller makes the enclave's interface."""
    with Namespace() as clients, Namespace(beside=clients) as native:
        clients.add_veth("veth0", f"{VETH_IP}/24", native, f"{NATIVE_IP}/24")
        yield Link(clients, native, clients, ("--net", network, "--ip", f"{ENCLAVE_IP}/24"))


@contextlib.contextmanager
def behind_tap() -> Iterator[Link]:
    with beside_veth("tap:tap0") as link:
        link.clients.add_tap("tap0", f"{TAP_IP}/24")
        yield link


@contextlib.contextmanager
def behind_xdp() -> Iterator[Link]:
    with beside_veth("xdp:xdp0") as link:
        link.clients.add_cable("xdp0", "xdp1", f"{TAP_IP}/24")
        yield link


@contextlib.contextmanager
def published(port: int) -> Iterator[Link]:
    """Behind -p, and natively on the same loopback."""
    with Namespace() as host:
        yield Link(host, host, host, ("-p", f"{port}:{port}"), LOOPBACK, LOOPBACK)
