# SPDX-License-Identifier: GPL-2.0
"""eth0 over a TAP, with tests/programs/network/netpeer.c at the enclave's end."""

import contextlib
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ENCLAVE_IP, ENCLAVE_IP6, HOST_IP, TAP_OPTIONS
from support.image import MIB
from support.netpeer import (
    ETH_P_ARP,
    ETH_P_IP,
    GSO_TCPV4,
    GSO_TCPV6,
    NEEDS_CSUM,
    PORT,
    TIMEOUT,
    captured,
    open_wire,
    read_all,
    running_peer,
)
from support.process import stopped
from support.runtime import run_enclave

BOTH_IPS = pytest.mark.parametrize("ip", [ENCLAVE_IP, ENCLAVE_IP6], ids=["ipv4", "ipv6"])


@pytest.fixture
def start(base_image, tap):
    with contextlib.ExitStack() as stack:
        yield lambda *options: stack.enter_context(running_peer(base_image, tap, *options))


@pytest.fixture
def wire(tap):
    with open_wire(tap) as opened:
        yield opened


@BOTH_IPS
def test_tcp_and_udp_carry_data_intact(start, ip):
    peer = start()
    for size in (1, 1447, 65537, 32 * MIB):
        peer.echo(ip, size)
    peer.echo_datagrams(ip, [*range(0, 140), *range(1440, 1480), 9000, 65507])
    assert peer.counter("Tcp", "InErrs") == peer.counter("Udp", "InErrors") == 0
    assert [peer.read(f"statistics/{way}_errors") for way in ("rx", "tx")] == ["0", "0"]
    assert int(peer.read("statistics/rx_bytes")) > 32 * MIB
    assert int(peer.read("statistics/tx_bytes")) > 32 * MIB


@pytest.mark.parametrize("cpus", [1, 2, 4, 64])
def test_parallel_connections(start, cpus):
    peer = start("--cpus", str(cpus))
    with ThreadPoolExecutor(8) as clients:
        ips = [ENCLAVE_IP, ENCLAVE_IP6] * 4
        list(clients.map(peer.echo, ips, [4 * MIB] * 8, range(8)))


@BOTH_IPS
def test_card_segments_and_checksums_what_we_send(start, wire, ip):
    start().echo(ip, MIB)
    kind, mss = (GSO_TCPV6, 1428) if ":" in ip else (GSO_TCPV4, 1448)
    large = [frame[:3] for frame in captured(wire) if len(frame[3]) > 1514]
    assert set(large) == {(NEEDS_CSUM, kind, mss)}


@BOTH_IPS
def test_large_frames_arrive_whole(start, ip):
    peer = start()
    peer.echo(ip, 16 * MIB)
    assert int(peer.read("statistics/rx_packets")) < 16 * MIB / 1500 / 2


@BOTH_IPS
@pytest.mark.parametrize("gro", [True, False])
def test_gro_merges_small_frames(start, tap, ip, gro):
    tap.ip("link", "set", "tap0", "gso_max_segs", "1")
    peer = start()
    if not gro:
        peer.ask("no gro")
    with peer.begin("largest packet", ip) as connection:
        assert connection.recv(1) == b"?"
        # So that the whole burst is in the ring before the driver looks.
        with stopped(peer.enclave.pid):
            connection.sendall(bytes(8 * 1428))
            time.sleep(0.2)
        connection.shutdown(socket.SHUT_WR)
        largest = int(read_all(connection))
    assert largest > 2 * 1500 if gro else largest == 1500


@pytest.mark.parametrize("mtu", [1280, 9000, 65521])
def test_mtu_option(start, tap, wire, mtu):
    tap.ip("link", "set", "tap0", "mtu", str(mtu))
    peer = start("--mtu", str(mtu))
    peer.echo_datagrams(ENCLAVE_IP, [mtu - 28, mtu - 27])
    assert max(len(frame[3]) for frame in captured(wire)) == mtu + 14
    peer.echo(ENCLAVE_IP, 4 * MIB)
    peer.echo(ENCLAVE_IP6, 4 * MIB)


def test_mtu_changes_while_running(start, tap, wire):
    tap.ip("link", "set", "tap0", "mtu", "9000")
    peer = start()
    for mtu in (9000, 1500):
        peer.ask(f"mtu {mtu}")
        captured(wire)
        peer.echo_datagrams(ENCLAVE_IP, [8972])
        assert max(len(frame[3]) for frame in captured(wire)) == mtu + 14


def test_link_goes_down_and_up(start):
    peer = start()
    assert peer.read("operstate") == "up"
    peer.ask("bounce")
    peer.echo(ENCLAVE_IP, MIB)


def test_tap_goes_down_and_up(start, tap):
    peer = start()
    tap.ip("link", "set", "tap0", "down")
    tap.ip("link", "set", "tap0", "up")
    peer.echo(ENCLAVE_IP, MIB)


def test_mac_is_the_given_one_or_lasts_with_the_tap(start):
    def address(*options):
        peer = start(*options)
        found = peer.read("address")
        peer.ask("exit after 0")
        peer.enclave.wait().check()
        return found

    assert address() == address()
    assert address("--mac", "02:aa:bb:cc:dd:ee") == "02:aa:bb:cc:dd:ee"


def test_frames_end_with_their_last_byte(start, wire):
    start().echo_datagrams(ENCLAVE_IP, range(1, 40))
    frames = [frame for _, _, _, frame in captured(wire)]
    by_type = {
        kind: [len(frame) for frame in frames if frame[12:14] == kind.to_bytes(2)]
        for kind in (ETH_P_ARP, ETH_P_IP)
    }
    assert set(by_type[ETH_P_ARP]) == {42}
    assert by_type[ETH_P_IP] == [42 + size for size in range(1, 40)]


@pytest.mark.parametrize("cpus", [1, 4])
def test_first_packet_after_a_pause_is_answered(start, cpus):
    """The pauses cover the moments at which each side stops spinning. UDP never retries."""
    peer = start("--cpus", str(cpus))
    pauses = random.Random(cpus)
    with peer.socket(kind=socket.SOCK_DGRAM) as udp:
        for pause in [0.5, *(10 ** pauses.uniform(-5.5, -2.5) for _ in range(600))]:
            until = time.perf_counter() + pause
            while time.perf_counter() < until:
                pass
            udp.send(b"hello")
            udp.settimeout(2)
            assert udp.recv(16) == b"hello"


def test_network_works_beside_a_thread_that_never_calls(start):
    peer = start("--cpus", "1")
    peer.ask("spin")
    peer.echo_datagrams(ENCLAVE_IP, range(10))


def test_sender_waits_for_a_stalled_card(start):
    count = 2000
    peer = start()
    with (
        peer.begin(f"flood {count}") as connection,
        peer.namespace.socket(kind=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(connection.getsockname())
        assert connection.recv(1) == b"?"
        with stopped(peer.device_process()):
            peer.enclave.popen.stdin.write(b".")
            peer.enclave.popen.stdin.flush()
            time.sleep(0.3)
        assert read_all(connection) == b""
        # The host counts those that its socket had no room for.
        udp.setblocking(False)
        numbers = []
        with contextlib.suppress(BlockingIOError):
            while True:
                numbers.append(int.from_bytes(udp.recv(8), "little"))
        line = peer.namespace.run("cat", "/proc/net/udp").splitlines()[1]
    assert len(numbers) + int(line.split()[-1]) == count
    assert numbers == sorted(set(numbers))


@pytest.mark.parametrize("ip", [ENCLAVE_IP, ENCLAVE_IP6])
def test_trains_of_datagrams_arrive_as_they_were_sent(start, ip):
    """The host gives the card each burst as one packet, and the card may join the echoes."""
    size, udp_segment = 1200, 103
    with start().socket(ip, socket.SOCK_DGRAM) as udp:
        udp.setsockopt(socket.IPPROTO_UDP, udp_segment, size)
        for total in (size + 1, 2 * size, 30 * size + 7) * 10:
            data = random.Random(total).randbytes(total)
            udp.send(data)
            for offset in range(0, total, size):
                assert udp.recv(1 << 16) == data[offset : offset + size]


def test_data_that_was_written_before_exit_arrives(start):
    peer = start()
    with peer.begin(f"exit after {8 * MIB}") as connection:
        size = 0
        while data := connection.recv(1 << 16):
            size += len(data)
            time.sleep(0.002)
    assert size == 8 * MIB
    assert peer.enclave.wait().check().stats["nics"][0]["tx_packets"] >= 8 * MIB / 65536


def test_datagram_that_was_sent_just_before_exit_arrives(base_image, tap):
    with tap.socket(kind=socket.SOCK_DGRAM) as udp:
        udp.settimeout(TIMEOUT)
        udp.bind((HOST_IP, PORT))
        options = (*TAP_OPTIONS, "--read-only")
        run_enclave(base_image, "netpeer-musl", HOST_IP, options=options, namespace=tap).check()
        assert udp.recv(16) == b"goodbye"
