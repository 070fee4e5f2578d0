# SPDX-License-Identifier: GPL-2.0
"""The host's end of tests/programs/network/netpeer.c, and of the wire to it."""

import contextlib
import random
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import ENCLAVE_IP, TAP_OPTIONS
from support.image import MIB
from support.runtime import Enclave

PORT = 7
TIMEOUT = 30

ETH_P_ALL, ETH_P_IP, ETH_P_ARP = 3, 0x0800, 0x0806
SOL_PACKET, PACKET_VNET_HDR, PACKET_IGNORE_OUTGOING = 263, 15, 23
# Flags, kind of segments, size of headers, size of segments, and two offsets of the checksum.
VIRTIO_HEADER = struct.Struct("<BBHHHH")
NEEDS_CSUM, DATA_VALID, GSO_TCPV4, GSO_TCPV6 = 1, 2, 1, 4

# Says "step N" as the carrier is up, down and up again, and then waits for its input to end.
FOLLOW_CARRIER = (
    *("sh", "-c"),
    """for state in 1 0 1; do
        until read now </sys/class/net/eth0/carrier && [ $now = $state ]; do read -t 0.1; done
        echo "step $((++count))"
    done
    exec cat""",
)


class Peer:
    """The host's view of a running netpeer."""

    def __init__(self, namespace, enclave):
        self.namespace, self.enclave = namespace, enclave

    def socket(self, ip=ENCLAVE_IP, kind=socket.SOCK_STREAM):
        made = self.namespace.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET, kind)
        made.settimeout(TIMEOUT)
        made.connect((ip, PORT))
        return made

    def begin(self, command, ip=ENCLAVE_IP):
        connection = self.socket(ip)
        connection.sendall(f"{command}\n".encode())
        return connection

    def ask(self, command):
        with self.begin(command) as connection:
            return read_all(connection)

    def read(self, name):
        return self.ask(f"cat /sys/class/net/eth0/{name}").decode().strip()

    def counter(self, protocol, name):
        lines = self.ask("cat /proc/net/snmp").decode().splitlines()
        names, values = (line.split() for line in lines if line.startswith(f"{protocol}:"))
        return int(values[names.index(name)])

    def echo(self, ip, size, seed=0, command="echo"):
        data = random.Random(seed).randbytes(size)
        with self.begin(command, ip) as connection, ThreadPoolExecutor(1) as reader:
            echoed = reader.submit(read_all, connection)
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            intact = echoed.result() == data
        assert intact

    def echo_datagrams(self, ip, sizes):
        with self.socket(ip, socket.SOCK_DGRAM) as udp:
            for size in sizes:
                data = random.Random(size).randbytes(size)
                udp.send(data)
                assert udp.recv(1 << 16) == data

    def device_process(self):
        children = Path(f"/proc/{self.enclave.pid}/task/{self.enclave.pid}/children")
        (pid,) = children.read_text().split()
        return int(pid)


@contextlib.contextmanager
def running_peer(image, tap, *options):
    options = (*TAP_OPTIONS, "--read-only", *options)
    with Enclave(image, "netpeer-musl", options=options, namespace=tap) as enclave:
        enclave.wait_for("ready")
        yield Peer(tap, enclave)


def open_wire(tap):
    """Sends frames to the enclave, and captures those from it, each behind a virtio header."""
    wire = tap.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
    wire.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    wire.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * MIB)
    wire.bind(("tap0", ETH_P_ALL))
    return wire


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(MIB), b""))


def captured(wire):
    """Each frame so far, as (flags, kind of segments, size of segments, frame)."""
    frames = []
    with contextlib.suppress(BlockingIOError):
        while packet := wire.recv(1 << 17, socket.MSG_DONTWAIT):
            flags, kind, _, size, _, _ = VIRTIO_HEADER.unpack_from(packet)
            frames.append((flags, kind, size, packet[VIRTIO_HEADER.size :]))
    return frames
