# SPDX-License-Identifier: GPL-2.0
"""eth0 on AF_XDP, over veth pairs, with tests/programs/network/netpeer.c at the enclave's end."""

import contextlib
import json
import os
import signal
import socket
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import (
    ADDRESS_OPTIONS,
    ENCLAVE_IP,
    ENCLAVE_IP6,
    HOST_IP,
    HOST_IP6,
    XDP_OPTIONS,
    program,
)
from support.image import MIB, create_image
from support.launching import assert_one_line, command, wait_until
from support.luks import encrypt_image
from support.netns import Namespace
from support.netpeer import PORT, TIMEOUT, Peer
from support.process import Process, run, stopped
from support.runtime import Enclave, run_enclave

BOTH_IPS = pytest.mark.parametrize("ip", [ENCLAVE_IP, ENCLAVE_IP6], ids=["ipv4", "ipv6"])
SHARED_IP, SHARED_IP6 = "192.0.2.3", "2001:db8::3"


@pytest.fixture
def start(base_image):
    def start_in(namespace, *options, net="xdp:veth0"):
        options = ("--net", net, *ADDRESS_OPTIONS, "--read-only", *options)
        enclave = Enclave(base_image, "netpeer-musl", options=options, namespace=namespace)
        stack.enter_context(enclave).wait_for("ready")
        return Peer(namespace, enclave)

    with contextlib.ExitStack() as stack:
        yield start_in


def has_program(namespace):
    return "prog/xdp" in namespace.ip("link", "show", "veth0")


@BOTH_IPS
@pytest.mark.parametrize("mode", ["xdp", "xdpgeneric"])
def test_tcp_and_udp_carry_data_intact(start, cable, ip, mode):
    # A veth hands generic XDP whole batches of segments, which fit no frame.
    cable.ip("link", "set", "veth1", "gso_max_segs", "1" if mode == "xdpgeneric" else "65535")
    peer = start(cable, net="xdp:veth0" + ",generic" * (mode == "xdpgeneric"))
    assert f" {mode} " in cable.ip("link", "show", "veth0")
    for size in (1, 1447, 65537, 16 * MIB):
        peer.echo(ip, size)
    peer.echo_datagrams(ip, [*range(0, 140), *range(1440, 1480), 9000, 65507])
    assert peer.counter("Tcp", "InErrs") == peer.counter("Udp", "InErrors") == 0
    assert [peer.read(f"statistics/{way}_errors") for way in ("rx", "tx")] == ["0", "0"]


def test_interface_without_xdp_of_its_own_gets_the_generic_kind(start, cable):
    cable.ip("link", "add", "bridge0", "up", "type", "bridge")
    cable.ip("link", "set", "veth0", "master", "bridge0")
    cable.ip("link", "set", "veth1", "gso_max_segs", "1")
    start(cable, net="xdp:bridge0").echo(ENCLAVE_IP, MIB)
    assert " xdpgeneric " in cable.ip("link", "show", "bridge0")


@pytest.mark.parametrize("cpus", [1, 3])
def test_each_queue_has_a_socket(start, namespace, real_root, cpus):
    namespace.add_cable("veth0", "veth1", f"{HOST_IP}/24", f"{HOST_IP6}/64", queues=4)
    peer = start(namespace, "--cpus", str(cpus))
    with ThreadPoolExecutor(16) as clients:
        list(clients.map(peer.echo, [ENCLAVE_IP, ENCLAVE_IP6] * 8, [MIB] * 16, range(16)))
    assert peer.ask("cat /sys/class/net/eth0/queues/tx-3/tx_timeout") == b"0\n"


def test_large_frames(start, cable):
    for end in ("veth0", "veth1"):
        cable.ip("link", "set", end, "mtu", "3000")
    peer = start(cable, net="xdp:veth0:0")
    assert peer.read("mtu") == "3000"
    peer.echo(ENCLAVE_IP, 4 * MIB)


def test_host_keeps_its_own_traffic(start, namespace, real_root):
    with Namespace(beside=namespace) as clients:
        namespace.add_veth("veth0", f"{SHARED_IP}/24", clients, f"{HOST_IP}/24")
        namespace.ip("address", "add", f"{SHARED_IP6}/64", "dev", "veth0", "nodad")
        clients.ip("address", "add", f"{HOST_IP6}/64", "dev", "veth0", "nodad")
        peer = start(namespace)
        peer.namespace = clients
        for own, enclave in ((SHARED_IP, ENCLAVE_IP), (SHARED_IP6, ENCLAVE_IP6)):
            with namespace.socket(socket.AF_INET6 if ":" in own else socket.AF_INET) as server:
                server.bind((own, PORT))
                server.listen()
                with peer.socket(own) as client, server.accept()[0] as served:
                    client.sendall(b"for the host")
                    assert served.recv(100) == b"for the host"
            peer.echo(enclave, MIB)

        # The two have one Ethernet address, but must not have one link-local address.
        (link_local,) = (
            line.split()[0]
            for line in peer.ask("cat /proc/net/if_inet6").decode().splitlines()
            if line.startswith("fe80")
        )
        assert link_local[22:26] == "726b"
        address = socket.inet_ntop(socket.AF_INET6, bytes.fromhex(link_local))
        script = "import socket, sys; socket.create_connection((sys.argv[1], 7), 30)"
        wait_until(lambda: "tentative" not in clients.ip("address"))
        clients.run(sys.executable, "-c", script, f"{address}%veth0")


def test_wrong_checksum_is_not_taken_for_an_omitted_one(start, cable):
    peer = start(cable)
    with cable.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP) as raw:
        raw.sendto(struct.pack("!4H", 9, PORT, 13, 0x1234) + b"wrong", (ENCLAVE_IP, 0))
    wait_until(lambda: peer.counter("Udp", "InCsumErrors") == 1)


def test_sender_waits_while_the_monitor_is_stopped(start, cable):
    peer = start(cable)
    with ThreadPoolExecutor(8) as clients:
        echoes = [clients.submit(peer.echo, ENCLAVE_IP, 8 * MIB, seed) for seed in range(8)]
        for _ in range(5):
            time.sleep(0.02)
            with stopped(peer.device_process()):
                time.sleep(0.05)
        for echo in echoes:
            echo.result()


def test_both_ends_go_down_and_up(start, cable):
    peer = start(cable)
    peer.ask("bounce")
    with peer.begin("echo") as connection:
        cable.ip("link", "set", "veth0", "down")
        connection.sendall(b"still there?")
        cable.ip("link", "set", "veth0", "up")
        assert connection.recv(100) == b"still there?"


def test_monitor_is_one_thread_and_sleeps(cable, base_image, image):
    options = (*XDP_OPTIONS, "--read-only", "--cpus", "1", "--disk", f"uring:{image},at=/data")
    with Enclave(f"uring:{base_image}", "netpeer-musl", options=options, namespace=cable) as run:
        run.wait_for("ready")
        peer = Peer(cable, run)
        peer.echo(ENCLAVE_IP, MIB)
        # Linux has workers of its own for io_uring.
        tasks = Path(f"/proc/{peer.device_process()}/task").iterdir()
        (monitor,) = (task for task in tasks if "iou-" not in (task / "comm").read_text())

        def sleeps_through():
            before = (monitor / "schedstat").read_text()
            time.sleep(0.2)
            return (monitor / "schedstat").read_text() == before

        wait_until(sleeps_through)


@pytest.mark.parametrize("end", ["signal", "loader killed", "device process killed"])
def test_program_goes_however_the_run_ends(start, cable, end):
    peer = start(cable)
    assert has_program(cable)
    victim = peer.device_process() if end == "device process killed" else peer.enclave.pid
    os.kill(victim, signal.SIGTERM if end == "signal" else signal.SIGKILL)
    result = peer.enclave.wait()
    wait_until(lambda: not has_program(cable))
    assert end != "signal" or result.stats["nics"][0]["driver"] == "xdp"
    start(cable).echo(ENCLAVE_IP, 1)


def test_interface_that_is_deleted_ends_the_run(start, cable):
    peer = start(cable)
    with peer.begin("echo") as connection:
        connection.settimeout(TIMEOUT)
        with stopped(peer.device_process()):
            connection.sendall(b"x")
            cable.ip("link", "delete", "veth0")
        result = peer.enclave.wait()
    assert (result.status, result.stderr.count("veth0 was deleted")) == (125, 1)


def test_sockets_copy_unless_told_otherwise(cable, image):
    """No virtual interface has zero-copy, so this looks at what is asked of Linux."""
    trace = ("strace", "--trace=bind", "--signal=none")
    # The run ends there, before it builds an enclave.
    options = (*XDP_OPTIONS, "--stats", "/")
    result = run(*cable.command(*trace, *command(image, "true", options=options)))
    (call,) = (line for line in result.stderr.splitlines() if "AF_XDP" in line)
    assert "XDP_COPY" in call


def test_zero_copy_asks_for_keys_before_it_takes_the_interface(cable, image, tmp_path):
    options = ["--net", "xdp:veth0,zero-copy", *ADDRESS_OPTIONS, "--key-file", tmp_path / "nosuch"]
    result = run_enclave(image, "true", options=options, namespace=cable)
    assert_one_line(result, "cannot read the key file")


def test_queue_has_frames_before_the_enclave_boots(cable, tmp_path):
    """Linux uses all of them, and the enclave then takes the ring over as it is."""
    plain = create_image(tmp_path / "plain.img", [program("netpeer", "musl")], free_size=MIB)
    (key := tmp_path / "key").write_text("secret")
    image = encrypt_image(plain, tmp_path / "disk.img", key)
    os.mkfifo(pipe := tmp_path / "pipe")
    options = (*XDP_OPTIONS, "--key-file", pipe)
    mac = json.loads(cable.ip("-json", "link", "show", "veth0"))[0]["address"]
    cable.ip("neighbour", "add", ENCLAVE_IP, "lladdr", mac, "dev", "veth1")
    with Enclave(image, "netpeer-musl", options=options, namespace=cable) as enclave:
        with pipe.open("w") as keyboard, cable.socket(kind=socket.SOCK_DGRAM) as udp:
            for _ in range(1500):
                udp.sendto(b"early", (ENCLAVE_IP, 9))
            keyboard.write("secret")
        enclave.wait_for("ready")
        peer = Peer(cable, enclave)
        assert int(peer.read("statistics/rx_packets")) > 1000
        peer.echo(ENCLAVE_IP, 8 * MIB)
        assert peer.read("statistics/rx_errors") == "0"


def test_busy_interface(start, cable, base_image):
    peer = start(cable)
    options = (*XDP_OPTIONS, "--read-only")
    result = run_enclave(base_image, "true", options=options, namespace=cable)
    assert_one_line(result, "xdp:veth0", "busy", "--net user")
    peer.echo(ENCLAVE_IP, 1)


HOLD_QUEUE = """
import ctypes, mmap, socket, struct, sys
memory, libc = mmap.mmap(-1, 1 << 16), ctypes.CDLL(None)
held = socket.socket(44, socket.SOCK_RAW)
start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
held.setsockopt(283, 4, struct.pack("QQII", start, len(memory), 4096, 0))
for ring in (2, 5, 6):
    held.setsockopt(283, ring, 8)
address = struct.pack("HHIII", 44, 0, socket.if_nametoindex("veth0"), 0, 0)
print("bound", libc.bind(held.fileno(), address, len(address)), flush=True)
sys.stdin.read()
"""


def test_busy_queue(cable, base_image):
    with Process(cable.command(sys.executable, "-c", HOLD_QUEUE)) as holder:
        holder.wait_for("bound 0")
        options = (*XDP_OPTIONS, "--read-only")
        result = run_enclave(base_image, "true", options=options, namespace=cable)
    assert_one_line(result, "queue 0 is busy", "--net user")
    wait_until(lambda: not has_program(cable))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("xdp: --ip 10.0.0.2/8", "expected xdp:NAME[:QUEUE][,generic]"),
        ("xdp:veth0:first --ip 10.0.0.2/8", "expected xdp:NAME[:QUEUE][,generic]"),
        ("xdp:veth0,native --ip 10.0.0.2/8", "expected xdp:NAME[:QUEUE][,generic]"),
        ("xdp:veth0,zero-copy --ip 10.0.0.2/8", "its driver has no zero-copy"),
        ("xdp:veth0", "add --ip"),
        ("xdp:absent --ip 10.0.0.2/8", "xdp:absent: there is no such interface"),
        ("xdp:lo --ip 10.0.0.2/8", "not an Ethernet interface; use --net user"),
        ("xdp:veth0:1 --ip 10.0.0.2/8", "there is no queue 1; the last is 0"),
        (f"xdp:veth0 --ip {HOST_IP}/24", f"{HOST_IP} is the host's own address"),
        ("xdp:veth0 --ip 10.0.0.2/8 --mtu 9000", "more than its own 1500"),
        ("xdp:veth0 --ip 10.0.0.2/8 --mac 02:00:00:00:00:01", "keeps its own address"),
    ],
)
def test_mistakes(cable, image, arguments, cause):
    options = ["--net", *arguments.split()]
    assert_one_line(run_enclave(image, "true", options=options, namespace=cable), cause)
