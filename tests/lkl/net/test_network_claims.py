# SPDX-License-Identifier: GPL-2.0
"""What eth0 makes of a card's offload header. The tests rewrite it in the card's own buffer."""

import os
import socket
import struct
import time
from pathlib import Path

import pytest
from support import ENCLAVE_IP, HOST_IP
from support.image import MIB
from support.netpeer import (
    DATA_VALID,
    ETH_P_IP,
    GSO_TCPV4,
    NEEDS_CSUM,
    PORT,
    TIMEOUT,
    VIRTIO_HEADER,
    open_wire,
    running_peer,
)
from support.process import stopped

TEXT = bytes(range(100))


@pytest.fixture
def peer(base_image, tap):
    with running_peer(base_image, tap) as running:
        yield running


def ip_packet(protocol, payload, fragment=0):
    addresses = socket.inet_aton(HOST_IP) + socket.inet_aton(ENCLAVE_IP)
    start = struct.pack("!BBHHHBB", 0x45, 0, 20 + len(payload), 0, fragment, 64, protocol)
    checksum = -sum(struct.unpack("!9H", start + addresses)) % 0xFFFF
    return start + checksum.to_bytes(2) + addresses + payload


def datagram(port, fragment=0):
    """With a wrong checksum."""
    header = struct.pack("!4H", port, PORT, 8 + len(TEXT), 0xBAD)
    return ip_packet(socket.IPPROTO_UDP, header + TEXT, fragment)


def segment(header_words=5, text=TEXT):
    header = struct.pack("!HHIIBBHHH", 9, 9, 0, 0, header_words << 4, 0x10, 1, 0, 0)
    return ip_packet(socket.IPPROTO_TCP, header + text)


def find_in_dma_window(pid, memory, frame):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, permissions = line.split()[:2]
        start, end = (int(address, 16) for address in span.split("-"))
        if permissions == "rw-s" and end - start >= 10 * MIB:
            found = os.pread(memory, end - start, start).find(frame)
            return start + found if found >= 0 else None
    pytest.fail("the device process has no DMA window")


def deliver(peer, packet, flags=0, kind=0, size=0, offsets=(0, 0), buffers=1):
    """Have the card deliver an IPv4 packet with this header."""
    destination = bytes.fromhex(peer.read("address").replace(":", ""))
    frame = destination + b"\2" + os.urandom(5) + ETH_P_IP.to_bytes(2) + packet
    header = VIRTIO_HEADER.pack(flags, kind, 0, size, *offsets) + struct.pack("<H", buffers)
    pid = peer.device_process()
    with (
        open_wire(peer.namespace) as wire,
        open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory,
        stopped(peer.enclave.pid),
    ):
        wire.send(bytes(VIRTIO_HEADER.size) + frame)
        deadline = time.monotonic() + TIMEOUT
        # The card writes the count of buffers last.
        while not (address := find_in_dma_window(pid, memory.fileno(), b"\1\0" + frame)):
            assert time.monotonic() < deadline
        os.pwrite(memory.fileno(), header, address - VIRTIO_HEADER.size)


def test_checksums_are_verified_unless_the_card_vouches(peer):
    with peer.socket(kind=socket.SOCK_DGRAM) as udp:
        packet = datagram(udp.getsockname()[1])
        deliver(peer, packet)
        assert peer.counter("Udp", "InCsumErrors") == 1
        deliver(peer, packet, DATA_VALID)
        assert udp.recv(200) == TEXT
        # These offsets point into the text, and past its end.
        for offsets in ((60, 21), (0xFFFF, 0xFFFF)):
            deliver(peer, packet, NEEDS_CSUM, offsets=offsets)
            assert udp.recv(200) == TEXT
    assert peer.counter("Udp", "InCsumErrors") == 1


def test_impossible_claims_drop_the_frame(peer):
    merged = (NEEDS_CSUM, GSO_TCPV4)
    deliver(peer, segment(), *merged, 8)
    assert peer.read("statistics/rx_errors") == "0"

    lies = {
        "ICMP without a checksum": (ip_packet(socket.IPPROTO_ICMP, b"\x08" + TEXT), NEEDS_CSUM),
        "a fragment without a checksum": (datagram(9, fragment=0x2000), NEEDS_CSUM),
        "half a TCP header": (ip_packet(socket.IPPROTO_TCP, bytes(10)), NEEDS_CSUM),
        "merged UDP": (ip_packet(socket.IPPROTO_UDP, b"\x50" * 100), *merged, 8),
        "tiny segments": (segment(), *merged, 7),
        "the segment size that Linux reserves": (segment(), *merged, 0xFFFF),
        "a TCP header that is too short": (segment(header_words=4), *merged, 8),
        "a TCP header that runs past the end": (segment(15, bytes(20)), *merged, 8),
    }
    for count, (name, lie) in enumerate(lies.items(), 1):
        deliver(peer, *lie)
        assert peer.read("statistics/rx_errors") == str(count), name


def test_breaking_the_ring_ends_the_run(peer):
    deliver(peer, datagram(9), buffers=0)
    result = peer.enclave.wait()
    assert result.status == 125
    (line,) = result.stderr.splitlines()
    assert line.endswith("the network card spread a frame over an impossible number of buffers")
